"""A recipe: resamplers, then a model, each with its options settled."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from mlimb_cli.recipes.entries import Method
from mlimb_cli.recipes.methods import METHODS, OUTSIDE
from mlimb_cli.recipes.options import flag, spell
from mlimb_cli.recipes.outside import Outside


class Step(NamedTuple):
    """One resampler or model in a recipe."""

    name: str
    given: Mapping[str, Any]  # The options that the user set.

    @property
    def method(self) -> Method:
        return OUTSIDE[self.name.role] if isinstance(self.name, Outside) else METHODS[self.name]

    def load(self) -> Callable[..., Any]:
        """The function that does it, which takes its options."""
        function = self.method.load()
        return partial(function, outside=self.name) if isinstance(self.name, Outside) else function

    @property
    def _variant(self) -> Method:
        """The entry that `base` or `partition` picks; the method itself if it has neither."""
        if self.method.variants is None:
            return self.method
        option, variants = self.method.variants
        chosen = self.given.get(option.name, option.default)
        return OUTSIDE["base"] if isinstance(chosen, Outside) else variants[chosen]

    @property
    def defaults(self) -> dict[str, Any]:
        return {**self.method.defaults, **self._variant.defaults}

    @property
    def options(self) -> dict[str, Any]:
        return {**self.defaults, **self.given}

    @property
    def outsiders(self) -> list[Outside]:
        return [own for own in (self.name, *self.given.values()) if isinstance(own, Outside)]

    @property
    def scaling(self) -> str:
        return self._variant.scaling if self.options.get("scale", True) else "none"

    @property
    def uses_the_plain_blend(self) -> bool:
        """Steps that do differ only in their cuts, so one fit serves them all."""
        options = self.options
        is_blend = (self.name, options.get("base")) == ("br", "blend")
        is_blend |= options.get("partition") == "score"
        return is_blend and options["scale"] and options.get("class_weight", "none") == "none"

    def __str__(self) -> str:
        settings = ",".join(f"{flag(k)}={spell(v)}" for k, v in self.given.items())
        return f"{self.name}:{settings}" if settings else str(self.name)


class Tuning(NamedTuple):
    """Recipes of which one is chosen by cross-validation on the training rows."""

    spec: str
    candidates: tuple["Recipe", ...]
    metric: str = "macro_f1"
    empty_labels: str = "skip"


class Recipe(NamedTuple):
    """Resamplers in the order in which they run, then a model: with `tuning`, the first choice."""

    resamplers: tuple[Step, ...]
    model: Step
    ensemble: int = 1  # The models that are averaged, each after a resample of its own.
    tuning: Tuning | None = None

    def resampling_spec(self) -> str:
        steps = list(self.resamplers)
        if self.ensemble > 1:
            steps[-1] = steps[-1]._replace(given={**steps[-1].given, "ensemble": self.ensemble})
        return "+".join(map(str, steps))

    def __str__(self) -> str:
        if self.tuning:
            return self.tuning.spec
        return "+".join(filter(None, (self.resampling_spec(), str(self.model))))

    @property
    def candidates(self) -> tuple["Recipe", ...]:
        return self.tuning.candidates if self.tuning else (self,)

    def tuned_by(self, metric: str | None, empty_labels: str = "skip") -> "Recipe":
        if self.tuning is None:
            return self
        tuning = self.tuning._replace(
            metric=metric or self.tuning.metric, empty_labels=empty_labels
        )
        return self._replace(tuning=tuning)

    def settings(self) -> list[Any]:
        """Everything that decides the result, defaults included."""
        if self.tuning:
            return [*self.tuning[2:], *(candidate.settings() for candidate in self.candidates)]
        steps = [(s.name, dict(sorted(s.options.items()))) for s in (*self.resamplers, self.model)]
        return [self.ensemble, *steps] if self.ensemble > 1 else [*steps]

    @property
    def resamples_once(self) -> bool:
        """Such recipes can share the resample, if their resamplers are the same."""
        return self.ensemble == 1 and self.tuning is None

    @property
    def outsiders(self) -> list[Outside]:
        steps = (step for own in self.candidates for step in (*own.resamplers, own.model))
        return [outside for step in steps for outside in step.outsiders]

    @property
    def can_be_stored(self) -> bool:
        return not any(own.model.outsiders for own in self.candidates)

    @property
    def needs_processes(self) -> bool:
        """liblinear keeps its random state in a global, and foreign code may."""
        return bool(self.outsiders) or any(
            own.model.options.get("penalty") == "l1" for own in self.candidates
        )
