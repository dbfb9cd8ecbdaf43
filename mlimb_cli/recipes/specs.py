"""A SPEC is a recipe in writing: `ml-ros:percent=20+br:strength=0.1|1`."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, TypeVar

from mlimb_cli.errors import UsageError, shown
from mlimb_cli.recipes.entries import Method
from mlimb_cli.recipes.methods import MODELS, OPTIONS, RESAMPLERS
from mlimb_cli.recipes.options import flag, spell
from mlimb_cli.recipes.outside import Outside, alternatives, is_dotted
from mlimb_cli.recipes.per_label import entries_in
from mlimb_cli.recipes.steps import Recipe, Step, Tuning

T = TypeVar("T")

_MOST_CANDIDATES = 200
_CALL = re.compile(r"""(?<=\w\.)\w+\s*\((?:'[^']*'|"[^"]*"|\([^()]*\)|[^()'"])*\)""")
_PLUS = r"(?<![\d.][eE])\+|\+(?!\d)"  # Not that of 1e+3.


def _split(text: str, separator: str, most: int = 0) -> list[str]:
    """At a pattern, but not among an outside method's arguments."""
    masked = _CALL.sub(lambda call: "x" * len(call[0]), text)
    cuts = [match.start() for match in re.finditer(separator, masked)][: most or None]
    return [text[a + 1 : b].strip() for a, b in zip([-1, *cuts], [*cuts, len(text)], strict=True)]


def _combinations(choices: Sequence[Sequence[T]]) -> list[tuple[T, ...]]:
    if math.prod(map(len, choices)) > _MOST_CANDIDATES:
        raise UsageError(
            f"there are over {_MOST_CANDIDATES} settings to choose among", "Try fewer."
        )
    return list(product(*choices))


def _parsed(name: str, value: Any) -> Any:
    if name not in OPTIONS:
        known = ", ".join(map(flag, OPTIONS))
        raise UsageError(f"there is no option {shown(flag(name))}", f"The options are {known}.")
    if name == "base" and isinstance(value, str) and is_dotted(value):
        return Outside.named(value, "base")
    if name == "base" and hasattr(value, "fit"):
        return Outside.of(value, "base")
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


def _values(name: str, value: Any) -> list[Any]:
    """The settings that `a|b` offers. A label's name may hold a | too."""
    for_labels = name in OPTIONS and OPTIONS[name].repeatable
    text = value[0] if for_labels and isinstance(value, tuple) and len(value) == 1 else value
    if not isinstance(text, str) or "|" not in text or (for_labels and ":" in text):
        return [_parsed(name, value)]
    texts = [own for part in _split(text, r"\|") for own in _calls(part)]
    return [_parsed(name, own) for own in texts]


def _calls(text: str) -> list[str]:
    return alternatives(text) if is_dotted(text) else [text]


def _option_sets(options: Mapping[str, Any]) -> list[dict[str, Any]]:
    given = {name: _values(name, value) for name, value in options.items() if value is not None}
    return [dict(zip(given, own, strict=True)) for own in _combinations(list(given.values()))]


def _names(text: str, table: Mapping[str, Method], role: str) -> Sequence[str]:
    if is_dotted(text):
        return [Outside.named(own, role) for own in alternatives(text)]
    # People write ML-ROS, mlros and ml_ros.
    plain = {known.replace("-", ""): known for known in table}
    if (name := plain.get(re.sub("[-_]", "", text.lower()))) is None:
        raise UsageError(
            f"{shown(text.lower())} is not a {role}",
            f"Choose from {', '.join(table)}, or name one of your own as module.Class.",
        )
    return [name]


def step_choices(text: str, role: str) -> list[Step]:
    """One resampler or model of a SPEC: a step for each setting that it offers."""
    name, settings = [*_split(text, ":", 1), ""][:2]
    names, given = _names(name, MODELS if role == "model" else RESAMPLERS, role), {}
    for setting in filter(None, _split(settings, ",")):
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:  # A switch: scale or no-scale.
            key, value = key.removeprefix("no-"), str(not key.startswith("no-"))
        given[key.removeprefix("--").replace("-", "_")] = value
    return [Step(own, options) for own in names for options in _option_sets(given)]


def spec_choices(spec: str, ends_in_a_model: bool = True) -> list[list[Step]]:
    *first, last = _split(spec, _PLUS)
    choices = [step_choices(part, "resampler") for part in first]
    return [*choices, step_choices(last, "model" if ends_in_a_model else "resampler")]


def _describe(step: Step) -> str:
    if step.method.variants is None:
        return str(step.name)
    option = step.method.variants[0].name
    return f"{step.name} with --{option} {step.options[option]}"


def _settled(steps: Sequence[Step], flags: Mapping[str, Any]) -> list[Step]:
    """Give each flag to every step that takes it, and refuse any option that would be ignored."""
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
    steps, *others = _combinations(spec_choices(spec, ends_in_a_model=False))
    if others:
        raise UsageError("choosing among settings takes a model", "Use `mlimb compare` or `train`.")
    return tuple(_settled(steps, parsed_options(flags or {})))


def _one_recipe(steps: Sequence[Step], flags: Mapping[str, Any]) -> Recipe:
    """`ensemble` is written as a resampler's option, but belongs to the whole recipe."""
    *first, last = steps
    options = [dict(flags), *(dict(step.given) for step in first)]
    sizes = {own.pop("ensemble") for own in options if "ensemble" in own}
    if len(sizes) > 1 or (sizes and not first):
        raise UsageError("--ensemble takes one number, and a resampler")
    first = [step._replace(given=own) for step, own in zip(first, options[1:], strict=True)]
    *resamplers, model = _settled([*first, last], options[0])
    return Recipe(tuple(resamplers), model, max(sizes, default=1))


def _written(candidates: Sequence[Recipe]) -> str:
    """For choices that came as flags or objects."""
    return " or ".join(map(str, candidates))


def recipe_of(choices: list[list[Step]], flags: Mapping[str, Any], spec: str = "") -> Recipe:
    """Each of the `flags` goes to every step that takes it."""
    every_choice: list[list[Any]] = [_option_sets(flags), *choices]
    candidates = [_one_recipe(steps, own) for own, *steps in _combinations(every_choice)]
    if len(candidates) == 1:
        return candidates[0]
    has_flags = any(value is not None for value in flags.values())
    written = spec if spec and not has_flags else _written(candidates)
    return candidates[0]._replace(tuning=Tuning(written, tuple(candidates)))


def recipe(spec: str, flags: Mapping[str, Any] | None = None) -> Recipe:
    """
    Examples
    --------
    >>> print(recipe("ML-ROS+br:base=tree", {"percent": "20"}))
    ml-ros:percent=20+br:base=tree
    """
    return recipe_of(spec_choices(spec), flags or {}, spec)


def name_and_spec(text: str) -> tuple[str, str]:
    """`[NAME=]SPEC`. Without a name, the SPEC is its own.

    Examples
    --------
    >>> name_and_spec("ROS+BR=ml-ros+br"), name_and_spec("br:base=tree")[0]
    (('ROS+BR', 'ml-ros+br'), 'br:base=tree')
    """
    name, *spec = _split(text, "=", 1)
    return (name, spec[0]) if spec and name and ":" not in name else (text, text)


def from_flags(flags: Mapping[str, Any]) -> Recipe:
    """The recipe that --resample, --model, --metric and the option flags describe."""
    options = dict(flags)
    model, metric = options.pop("model"), options.pop("metric")
    if model is None and options.get("threshold") is not None:
        model, options["base"] = "br", options.get("base") or "blend"
    parts = options.pop("resample"), model or "dmbrc"
    found = recipe("+".join(part for part in parts if part is not None), options)
    if metric and not found.tuning:
        raise UsageError("--metric applies only to a choice such as --strength '0.1|1|10'")
    return found.tuned_by(metric)


def as_flags(chosen: Recipe) -> list[str]:
    """The inverse of `from_flags`."""
    if chosen.tuning:
        return ["--model", chosen.tuning.spec, "--metric", chosen.tuning.metric]
    words = ["--resample", chosen.resampling_spec()] if chosen.resamplers else []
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
