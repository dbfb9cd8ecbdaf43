"""How the library reports long work without printing: a front end sets `listener`."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

T = TypeVar("T")
Advance = Callable[[float], None]

listener: Callable[[str, float], AbstractContextManager[Advance]] | None = None


def stage(title: str, total: float) -> AbstractContextManager[Advance]:
    """Announce `total` units of work; call the result with each amount done."""
    if listener is None or threading.current_thread() is not threading.main_thread():
        return nullcontext(lambda done: None)
    return listener(title, total)


def track(items: Iterable[T], title: str, total: int) -> Iterator[T]:
    with stage(title, total) as advance:
        for item in items:
            yield item
            advance(1)
