"""`--require 'mean_ir<10'`: conditions on a result, for scripts and Makefiles."""

import operator
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from mlimb_cli.errors import RequirementError, UsageError, listed, shown

_OPERATORS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_CONDITION = re.compile(
    rf"\s*(\w+)\s*({'|'.join(_OPERATORS)})\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|true|false)\s*"
)


class Condition(NamedTuple):
    key: str
    operator: str
    bound: str

    def holds(self, value: float) -> bool:
        """An undefined value meets no condition."""
        bound = float({"true": "1", "false": "0"}.get(self.bound, self.bound))
        return value == value and _OPERATORS[self.operator](value, bound)


def parse(
    texts: Iterable[str], keys: Collection[str], label_keys: Collection[str] = ()
) -> list[Condition]:
    """A condition on one of the `label_keys` starts with `LABEL:`."""
    conditions = []
    for text in texts:
        label, colon, rest = text.rpartition(":")
        match, known = _CONDITION.fullmatch(rest.lower()), label_keys if colon else keys
        if not match or match[1] not in known:
            raise UsageError(
                f"--require {shown(text)} is not a condition",
                "Write KEY<NUMBER in quotes, or use <= > >= == or !=. "
                f"Keys: {', '.join(known or keys)}.",
            )
        conditions.append(Condition(label + colon + match[1], match[2], match[3]))
    return conditions


def label_figures(conditions: list[Condition], per_label: Sequence[Any]) -> dict[str, float]:
    """The values that the conditions on single labels ask for."""
    from mlimb_cli.data.spellings import Vocabulary

    names, figures = [label.name for label in per_label], {}
    for condition in conditions:
        label, colon, key = condition.key.rpartition(":")
        if not colon:
            continue
        if (place := Vocabulary(names).place(label)) is None:
            raise UsageError(
                f"--require names {shown(label)}, which is no label",
                f"The labels are {listed(names)}.",
            )
        figures[condition.key] = getattr(per_label[place], key)
    return figures


@contextmanager
def enforced(
    conditions: list[Condition], results: Iterable[tuple[str, Mapping[str, Any]]]
) -> Iterator[None]:
    """Fail after the block has shown the `results`, which are file names with their figures."""
    with suppress(BrokenPipeError):  # A reader that has gone changes no verdict.
        yield
    unmet = [
        f"{name} has {c.key} {f'{values[c.key]:.6g}'.replace('nan', 'undefined')}, "
        f"but {''.join(c)} is required"
        for name, values in results
        for c in conditions
        if not c.holds(values[c.key])
    ]
    if unmet:
        raise RequirementError("; ".join(unmet))
