"""A resampler or a classifier from outside mlimb, named in a SPEC or given to the API.

Only text that the user typed is ever made an `Outside`. What files record of one is a plain string.
"""

import ast
import os
import random
import re
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import cached_property
from itertools import product
from pkgutil import resolve_name
from typing import Any

from mlimb_cli.core import host
from mlimb_cli.errors import MlimbError, UsageError, shown

_DOTTED = re.compile(r"[^\W\d]\w*(?:\.[^\W\d]\w*)+(?:\s*\(.*\))?", re.DOTALL)
_NEEDS = {"resampler": ("fit_resample",), "base": ("fit", "predict"), "model": ("fit", "predict")}
_ONE_AT_A_TIME = threading.RLock()  # Foreign code may use the global random generators.


def is_dotted(text: str) -> bool:
    return bool(_DOTTED.fullmatch(text))


def _call(text: str) -> ast.Call:
    try:
        node = ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise UsageError(
            f"{shown(text)} cannot be read", "Write module.Class(name=value)."
        ) from None
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    if not re.fullmatch(r"[\w.]+", ast.unparse(call.func)) or any(not k.arg for k in call.keywords):
        raise UsageError(f"{shown(text)} is more than one call", "Write module.Class(name=value).")
    return call


def _literal(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        raise UsageError(
            f"the argument {shown(ast.unparse(node))} is no literal",
            "Put text in quotes, and name an argument with choices, as in k=3|5. "
            "For anything else, name a function that makes the object.",
        ) from None


def _choices(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        return _choices(node.left) + _choices(node.right)
    return [node]


def alternatives(text: str) -> list[str]:
    """
    Examples
    --------
    >>> alternatives("mine.Resampler(k=3|5, how='a|b')")
    ["mine.Resampler(k=3, how='a|b')", "mine.Resampler(k=5, how='a|b')"]
    """
    call = _call(text)
    choices = [[ast.keyword(own.arg, v) for v in _choices(own.value)] for own in call.keywords]
    if all(len(own) == 1 for own in choices):
        return [text]
    return [ast.unparse(ast.Call(call.func, call.args, list(own))) for own in product(*choices)]


def _was_fitted(part: Any) -> bool:
    names = vars(part) if hasattr(part, "get_params") else ()
    return any(name.endswith("_") and not name.startswith("__") for name in names)


class Outside(str):
    """The text that names it. Its `repr` also tells which code it is, for a study's keys."""

    role: str
    is_object = False

    @classmethod
    def named(cls, text: str, role: str) -> "Outside":
        """Nothing is imported yet."""
        call = _call(text)
        for node in (*call.args, *(keyword.value for keyword in call.keywords)):
            _literal(node)
        outside = cls(text)
        outside.role = role
        return outside

    @classmethod
    def of(cls, given: Any, role: str) -> "Outside":
        outside = cls(type(given).__name__)
        outside.role, outside.is_object = role, True
        vars(outside)["_prototype"] = outside._checked(given)
        return outside

    def _checked(self, made: Any) -> Any:
        if isinstance(made, type):
            raise UsageError(f"{made.__name__} is a class", f"Pass {made.__name__}().")
        if lacking := [name for name in _NEEDS[self.role] if not hasattr(made, name)]:
            raise UsageError(
                f"{shown(self)} has no {lacking[0]}, so it is no {self.role}",
                "A SPEC is resamplers, then a model: mine.Resampler+br. One label's classifier is "
                "a base: br:base=sklearn.svm.SVC.",
            )
        return made

    def _imported(self, name: str) -> Any:
        folder, littering = os.getcwd(), sys.dont_write_bytecode
        sys.path.insert(0, folder)
        sys.dont_write_bytecode = True  # Bytecode would also miss an edit in the same second.
        try:
            return resolve_name(name)
        except (ModuleNotFoundError, AttributeError) as error:
            raise UsageError(
                f"{shown(name)} cannot be imported: {error}",
                "Install its package beside mlimb, or put its file in the working folder.",
            ) from None
        finally:
            sys.dont_write_bytecode = littering
            sys.path.remove(folder)
            if folder not in sys.path:  # For what it imports later.
                sys.path.append(folder)

    @cached_property
    def _prototype(self) -> Any:
        call = _call(self)
        with self.running(0):
            found = self._imported(ast.unparse(call.func))
            is_ready = not isinstance(found, type) and hasattr(found, _NEEDS[self.role][0])
            if (callable(found) and not is_ready) or self.endswith(")"):
                named = {str(own.arg): _literal(own.value) for own in call.keywords}
                found = found(*map(_literal, call.args), **named)
        return self._checked(found)

    def load(self) -> None:
        """Import it and make it now, to fail before any long work."""
        self._pickled  # noqa: B018

    @cached_property
    def _pickled(self) -> bytes:
        """A worker may not have the user's files, so their code travels with it."""
        from mlimb_cli.recipes.code_identity import pickled_with_code

        with self.running(0):
            return pickled_with_code(self._prototype)

    @cached_property
    def identity(self) -> str:
        from mlimb_cli.recipes.code_identity import identity_of

        return identity_of(self.fresh(0), None if self.is_object else self.partition(".")[0])

    @property
    def gives_scores(self) -> bool:
        return any(hasattr(self._prototype, own) for own in ("predict_proba", "decision_function"))

    def _seed_plain_object(self, made: Any, seed: int) -> None:
        import numpy as np

        for name in ("random_state", "seed"):
            if getattr(made, name, 0) is None:
                setattr(made, name, seed)
        if self.is_object or re.search("seed|random_state", self):
            return
        makers = {np.random.Generator: np.random.default_rng}
        makers |= {kind: kind for kind in (np.random.RandomState, random.Random)}  # type: ignore[misc]
        for name, value in list(getattr(made, "__dict__", {}).items()):
            if type(value) in makers:
                setattr(made, name, makers[type(value)](seed))

    def fresh(self, seed: int) -> Any:
        """A copy to fit. Where it leaves them open, it gets our seed and one thread."""
        made = deepcopy(self._prototype)
        if not (hasattr(made, "get_params") and hasattr(made, "set_params")):
            self._seed_plain_object(made, seed)
            return made
        # Only what was fitted is cloned, since a clone loses arguments that were taken as **kwargs.
        if any(_was_fitted(part) for part in (made, *made.get_params().values())):
            from sklearn.base import clone

            made = clone(made)
        for part in (
            made,
            *(own for own in made.get_params().values() if hasattr(own, "set_params")),
        ):
            given, package = part.get_params(deep=False), type(part).__module__.partition(".")[0]
            # To scikit-learn None is one thread already. To others it is all, in every worker.
            settings = {"random_state": seed} | ({} if package == "sklearn" else {"n_jobs": 1})
            part.set_params(**{k: v for k, v in settings.items() if given.get(k, v) is None})
            if package == "lightgbm" and not {"verbose", "verbosity"} & given.keys():
                part.set_params(verbose=-1)  # Or else it prints a hundred lines for each label.
        return made

    @contextmanager
    def running(self, seed: int) -> Iterator[None]:
        """Around its code, which is seeded, prints to standard error, and fails briefly."""
        import numpy as np

        with _ONE_AT_A_TIME, host.stdout_on_stderr:
            states = random.getstate(), np.random.get_state()
            random.seed(seed)
            np.random.seed(seed)
            try:
                yield
            except (MlimbError, MemoryError):
                raise
            except (Exception, SystemExit) as error:
                raise MlimbError(f"{shown(self)} raised {_described(error)}") from error
            finally:
                random.setstate(states[0])
                np.random.set_state(states[1])

    def __repr__(self) -> str:
        return f"{str(self)!r} at {self.identity}"

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (str(self), self.role, self.is_object, self.identity, self._pickled)


def _received(text: str, role: str, is_object: bool, identity: str, content: bytes) -> Outside:
    import pickle

    outside = Outside(text)
    vars(outside).update(
        role=role, is_object=is_object, identity=identity, _prototype=pickle.loads(content)
    )
    return outside


def _described(error: BaseException) -> str:
    """With the last line of the user's own code that ran."""
    from mlimb_cli.recipes.code_identity import is_users_file

    own = [f for f in traceback.extract_tb(error.__traceback__) if is_users_file(f.filename)]
    where = f" in {os.path.basename(own[-1].filename)}, line {own[-1].lineno}" if own else ""
    return f"{type(error).__name__}{where}: {' '.join(str(error).split())[:300].rstrip('.')}"
