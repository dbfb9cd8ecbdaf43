"""A recipe: resamplers, then a model, each with its options settled. A SPEC is one in writing."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from mlimb_cli.errors import UsageError, shown
from mlimb_cli.recipes.entries import Method
from mlimb_cli.recipes.methods import METHODS, MODELS, OPTIONS, RESAMPLERS
from mlimb_cli.recipes.options import flag, spell
from mlimb_cli.recipes.per_label import entries_in


class Step(NamedTuple):
    """One resampler or model in a recipe."""

    name: str
    given: Mapping[str, Any]  # The options that the user set.

    @property
    def method(self) -> Method:
        return METHODS[self.name]

    @property
    def _variant(self) -> Method:
        """The entry that `base` or `partition` picks; the method itself if it has neither."""
        if self.method.variants is None:
            return self.method
        option, variants = self.method.variants
        return variants[self.given.get(option.name, option.default)]

    @property
    def defaults(self) -> dict[str, Any]:
        return {**self.method.defaults, **self._variant.defaults}

    @property
    def options(self) -> dict[str, Any]:
        return {**self.defaults, **self.given}

    @property
    def scaling(self) -> str:
        return self._variant.scaling if self.options.get("scale", True) else "none"

    @property
    def uses_the_plain_blend(self) -> bool:
        """Steps that do differ only in their cuts, so one fit serves them all."""
        options = self.options
        blend = options.get("partition") == "score" or (self.name, options.get("base")) == (
            "br",
            "blend",
        )
        return blend and options["scale"] and options.get("class_weight", "none") == "none"

    def __str__(self) -> str:
        settings = ",".join(f"{flag(k)}={spell(v)}" for k, v in self.given.items())
        return f"{self.name}:{settings}" if settings else self.name


class Recipe(NamedTuple):
    """Resamplers in the order in which they run, then a model."""

    resamplers: tuple[Step, ...]
    model: Step

    def __str__(self) -> str:
        return "+".join(map(str, (*self.resamplers, self.model)))

    def settings(self) -> list[tuple[str, dict[str, Any]]]:
        """Everything that decides the result, defaults included."""
        return [(s.name, dict(sorted(s.options.items()))) for s in (*self.resamplers, self.model)]

    @property
    def needs_processes(self) -> bool:
        """liblinear keeps its random state in a global, so its fits cannot share a process."""
        return self.model.options.get("penalty") == "l1"


def _parsed(name: str, value: Any) -> Any:
    if name not in OPTIONS:
        known = ", ".join(map(flag, OPTIONS))
        raise UsageError(f"there is no option {shown(flag(name))}", f"The options are {known}.")
    try:
        return OPTIONS[name].parse(value)
    except (ValueError, TypeError):
        value = (
            value[-1]
            if OPTIONS[name].repeatable and isinstance(value, tuple) and len(value) == 1
            else value
        )
        problem = f"--{flag(name)} must be {OPTIONS[name].expected}, not {shown(str(value))}"
        raise UsageError(problem) from None


def parsed_options(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Those that were given."""
    return {name: _parsed(name, value) for name, value in flags.items() if value is not None}


def _step(text: str, table: Mapping[str, Method], what: str) -> Step:
    name, _, settings = (part.strip() for part in text.partition(":"))
    name = name.lower()
    # People write ML-ROS, mlros and ml_ros.
    name = {known.replace("-", ""): known for known in table}.get(re.sub("[-_]", "", name), name)
    if name not in table:
        raise UsageError(f"{shown(name)} is not a {what}", f"Choose from {', '.join(table)}.")
    given = {}
    for setting in filter(None, map(str.strip, settings.split(","))):
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:  # A switch: scale or no-scale.
            key, value = key.removeprefix("no-"), str(not key.startswith("no-"))
        key = key.removeprefix("--").replace("-", "_")
        given[key] = _parsed(key, value)
    return Step(name, given)


def _parts(spec: str) -> list[str]:
    return re.split(r"(?<![\d.][eE])\+", spec)  # Not the + of 1e+3.


def _describe(step: Step) -> str:
    if step.method.variants is None:
        return step.name
    option = step.method.variants[0].name
    return f"{step.name} with --{option} {step.options[option]}"


def _settled(steps: list[Step], flags: Mapping[str, Any]) -> list[Step]:
    """Give each flag to every step that takes it, and refuse any option that would be ignored."""
    flags = parsed_options(flags)
    settled = []
    for step in steps:
        # The flags may pick the variant, which decides what else the step takes.
        accepted = Step(step.name, {**flags, **step.given}).defaults
        settled.append(
            Step(step.name, {k: v for k, v in flags.items() if k in accepted} | {**step.given})
        )
    checks = [(name, [step]) for step in settled for name in step.given]
    for name, users in [*checks, *((name, settled) for name in flags)]:
        if not any(name in step.defaults for step in users):
            taken = {f"--{flag(option)}": None for step in users for option in step.defaults}
            raise UsageError(
                f"--{flag(name)} does not apply to {' or '.join(map(_describe, users))}",
                f"It takes {', '.join(taken) or 'no options'}.",
            )
    for step in settled:
        if step.method.deletes and step.options["percent"] >= 100:
            raise UsageError(f"--percent must be below 100 for {step.name}, which deletes rows")
    return settled


def resampling(spec: str, flags: Mapping[str, Any] | None = None) -> tuple[Step, ...]:
    """`remedial+mlsmote:neighbors=3` as steps."""
    steps = [_step(part, RESAMPLERS, "resampler") for part in _parts(spec)]
    return tuple(_settled(steps, flags or {}))


def recipe(spec: str, flags: Mapping[str, Any] | None = None) -> Recipe:
    """A SPEC as a recipe. Each of the `flags` goes to every step that takes it.

    Examples
    --------
    >>> print(recipe("ML-ROS+br:base=tree", {"percent": "20"}))
    ml-ros:percent=20+br:base=tree
    """
    *first, last = _parts(spec)
    steps = [_step(part, RESAMPLERS, "resampler") for part in first]
    *resamplers, model = _settled([*steps, _step(last, MODELS, "model")], flags or {})
    return Recipe(tuple(resamplers), model)


def from_flags(flags: Mapping[str, Any]) -> Recipe:
    """The recipe that --resample, --model and the option flags describe."""
    options = dict(flags)
    model = options.pop("model")
    if model is None and options.get("threshold") is not None:
        model, options["base"] = "br", options.get("base") or "blend"
    parts = options.pop("resample"), model or "dmbrc"
    return recipe("+".join(part for part in parts if part is not None), options)


def as_flags(chosen: Recipe) -> list[str]:
    """The inverse of `from_flags`."""
    words = ["--resample", "+".join(map(str, chosen.resamplers))] if chosen.resamplers else []
    if any(name in step.defaults for step in chosen.resamplers for name in chosen.model.given):
        return [*words, "--model", str(chosen.model)]  # A flag would reach the resampler too.
    words += ["--model", chosen.model.name]
    for name, value in chosen.model.given.items():
        if isinstance(value, bool):
            words.append(f"--{'' if value else 'no-'}{flag(name)}")
        else:
            for entry in entries_in(spell(value)) if OPTIONS[name].repeatable else [spell(value)]:
                words += [f"--{flag(name)}", entry]
    return words
