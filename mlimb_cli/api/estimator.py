"""What our scikit-learn estimators share."""

import dataclasses
import inspect
import textwrap
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from sklearn.base import BaseEstimator

from mlimb_cli.api.arrays import as_dataset
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.recipes.entries import defaults_in_words, options_by_name
from mlimb_cli.recipes.methods import METHODS, OPTIONS

E = TypeVar("E", bound="type[Estimator]")


class Parameter(NamedTuple):
    name: str
    default: Any
    explanation: str
    positional: bool = False


_COMMON = (
    Parameter(
        "nominal",
        None,
        "The columns of an array that hold category codes. Data frames and data sets bring their "
        "own types.",
    ),
    Parameter(
        "keep",
        None,
        "Columns of a data frame to use, though they look like identifiers or giveaways.",
    ),
    Parameter(
        "text", None, "Columns of a data frame that are free text, though they look like none."
    ),
    Parameter("random_state", 0, "A seed, a NumPy generator, or None for a fresh one each time."),
    Parameter("n_jobs", None, "The most threads to use; None is all cores. It changes no result."),
)


def _is_same(value: Any, default: Any) -> bool:
    """As objects, since NumPy 2.0 cannot compare an array of text with one of numbers."""
    return np.array_equal(np.array(value, object), np.array(default, object))


class Estimator(BaseEstimator):
    """The base of our resamplers and classifiers. `runs` gives each its parameters."""

    spec: ClassVar[str]
    _defaults: ClassVar[dict[str, Any]]
    _own_parameters: ClassVar[tuple[Parameter, ...]] = ()  # Of one family of estimators.
    nominal: Any
    keep: Any
    text: Any
    random_state: Any
    n_jobs: int | None

    if TYPE_CHECKING:

        def __init__(self, *args: Any, **parameters: Any) -> None: ...

    def _spec(self) -> str:
        return self.method if hasattr(self, "method") else self.spec

    def _dataset(self, X: Any, y: Any, weights: Any = None) -> Dataset:
        keep, text = (
            [own] if isinstance(own, str) else own or () for own in (self.keep, self.text)
        )
        return as_dataset(X, y, nominal=self.nominal, weights=weights, keep=keep, text=text)

    def _flags(self) -> dict[str, Any]:
        """The options that differ from the table's defaults. The others may not even apply."""
        return {
            name: value
            for name, value in self.get_params().items()
            if name in OPTIONS and not _is_same(value, self._defaults[name])
        }


def _option_parameters(spec: str) -> Iterator[Parameter]:
    for name, declarations in options_by_name({spec: METHODS[spec]}).items():
        option, defaults = OPTIONS[name], {option.default for option in declarations.values()}
        explanation = f"{option.help} It is {option.expected}."
        if spec not in declarations:
            explanation += f" Only with {' or '.join(declarations)}."
        default = defaults.pop() if len(defaults) == 1 else None
        if default is None:
            explanation += f" None means {defaults_in_words(declarations)}."
        yield Parameter(name, default, explanation, positional=name == "percent")


def _with_parameters(cls: E, parameters: list[Parameter]) -> E:
    """Write `__init__`, and the section of the docstring that explains it."""
    cls._defaults = {parameter.name: parameter.default for parameter in parameters}
    section = "Parameters\n----------\n"
    for name, default, explanation, positional in parameters:
        cls.__annotations__[name] = Any
        setattr(cls, name, dataclasses.field(default=default, kw_only=not positional))
        section += f"{name} : default={default!r}\n"
        section += textwrap.indent(textwrap.fill(explanation, 88), "    ") + "\n"
    summary, heading, examples = inspect.cleandoc(cls.__doc__ or "").partition("Examples\n")
    cls.__doc__ = f"{summary}{section}\n{heading}{examples}"
    dataclasses.dataclass(eq=False, repr=False)(cls)  # scikit-learn gives `repr` and equality.
    return cls


def runs(spec: str) -> Callable[[E], E]:
    """Make a class run the method `spec`, with a parameter for each option in its table entry."""

    def decorate(cls: E) -> E:
        cls.spec = spec
        return _with_parameters(cls, [*_option_parameters(spec), *cls._own_parameters, *_COMMON])

    return decorate


def runs_any(default: str, explanation: str) -> Callable[[E], E]:
    """Make a class run whichever SPEC is given as its `method`."""
    method = Parameter("method", default, explanation, positional=True)
    return lambda cls: _with_parameters(cls, [method, *cls._own_parameters, *_COMMON])
