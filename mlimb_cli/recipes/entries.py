"""The form of an entry in the tables of `methods.py`."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from mlimb_cli.recipes.options import Option


class Method(NamedTuple):
    """A resampler, a learner or a model.

    Attributes
    ----------
    target : `module:name` under `mlimb_cli`. It is imported on use, so that help needs no NumPy.
    summary : One line for the help.
    options : What it takes, with its defaults.
    scaling : How its features are scaled: a key of `features.scaling.SCALINGS`.
    variants : An option such as `base`, and the entry that each of its values picks. That entry
        adds its own options and decides the scaling.
    deletes : For a resampler: it deletes rows, so its `percent` must be below 100.
    labels_only : For a resampler: it never looks at the features.
    blended : For a learner: the default scorer includes it.
    """

    target: str
    summary: str
    options: tuple[Option, ...] = ()
    scaling: str = "standard"
    variants: "tuple[Option, Mapping[str, Method]] | None" = None
    deletes: bool = False
    labels_only: bool = False
    blended: bool = False

    def module(self) -> ModuleType:
        return import_module("mlimb_cli." + self.target.partition(":")[0])

    def load(self) -> Any:
        """The function or class that `target` names."""
        return getattr(self.module(), self.target.partition(":")[2])

    @property
    def defaults(self) -> dict[str, Any]:
        """Of its own options, without those of a variant."""
        chooser = [self.variants[0]] if self.variants else []
        return {option.name: option.default for option in (*chooser, *self.options)}

    def every_option(self) -> Iterator[tuple[str | None, Option]]:
        """Each option that it can take, with the variant that brings it, or None for its own."""
        if self.variants:
            yield None, self.variants[0]
        for option in self.options:
            yield None, option
        for name, variant in self.variants[1].items() if self.variants else ():
            for option in variant.options:
                yield name, option


def options_by_name(table: Mapping[str, Method]) -> dict[str, dict[str, Option]]:
    """For each option in a table, its declaration by each method or variant that takes it."""
    found: dict[str, dict[str, Option]] = {}
    for name, method in table.items():
        for variant, option in method.every_option():
            user = name
            if variant and method.variants:
                user = f"{method.variants[0].name}={variant}"
            found.setdefault(option.name, {})[user] = option
    return found


def defaults_in_words(declarations: Mapping[str, Option]) -> str:
    """The commonest default of one option, then the exceptions: `5; 3 for mlenn`."""
    users: dict[str, list[str]] = {}
    for user, option in declarations.items():
        users.setdefault(option.default_in_words, []).append(user)
    usual, *others = sorted(users, key=lambda default: -len(users[default]))
    return "; ".join([usual, *(f"{other} for {', '.join(users[other])}" for other in others)])
