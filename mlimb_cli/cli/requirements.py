"""`--require 'mean_ir<10'`: conditions on a result, for scripts and Makefiles."""

import operator
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from mlimb_cli.errors import RequirementError, UsageError, shown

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


def parse(texts: Iterable[str], keys: Collection[str]) -> list[Condition]:
    conditions = []
    for text in texts:
        match = _CONDITION.fullmatch(text.lower())
        if not match or match[1] not in keys:
            raise UsageError(
                f"--require {shown(text)} is not a condition",
                f"Write KEY<NUMBER in quotes, or use <= > >= == or !=. Keys: {', '.join(keys)}.",
            )
        conditions.append(Condition(*match.groups()))
    return conditions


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
