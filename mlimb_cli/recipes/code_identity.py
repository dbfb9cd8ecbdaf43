"""Which code an outside method is: the source of the user's own files, and others' versions."""

import ast
import hashlib
import inspect
import io
import pickle
import site
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import CodeType
from typing import Any, BinaryIO

from mlimb_cli.core.hashing import digest


@cache
def _installed_folders() -> list[Path]:
    ours = Path(__file__).parents[1]
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return [ours.resolve(), *(Path(folder).resolve() for folder in folders)]


def is_users_file(path: str) -> bool:
    """Not a part of Python, of mlimb or of an installed package."""
    file = Path(path).resolve()
    return not path.startswith("<") and not any(map(file.is_relative_to, _installed_folders()))


def _files_of(package: str) -> list[Path]:
    """The source of a top-level module or package."""
    module = sys.modules.get(package)
    if module is not None and not hasattr(module, "__path__"):
        return [Path(file)] if (file := getattr(module, "__file__", None)) else []
    spec = find_spec(package)
    if spec and spec.submodule_search_locations:
        return sorted(f for own in spec.submodule_search_locations for f in Path(own).rglob("*.py"))
    return [Path(spec.origin)] if spec and spec.origin and spec.has_location else []


def _imports(source: bytes) -> Iterator[str]:
    try:
        nodes = ast.walk(ast.parse(source))
    except (SyntaxError, ValueError):  # Compiled, or broken and so never imported.
        return
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module


def _is_found_at_run_time(module: str) -> bool:
    """Then the source does not tell which of the user's files will be imported."""
    package = module.partition(".")[0]
    return package == "importlib" or (package not in sys.modules and not find_spec(package))


def _classes(made: Any) -> list[type]:
    """Its own, and those of the estimators inside it."""
    inside = made.get_params() if hasattr(made, "get_params") else getattr(made, "__dict__", {})
    parts = [made, *(part for part in inside.values() if hasattr(part, "get_params"))]
    return [kind for part in parts for kind in type(part).__mro__[:-1]]


def _sources(modules: list[str]) -> dict[str, str]:
    """A digest for each package among these, and for each that the user's files import."""
    found: dict[str, str] = {}
    while modules:
        package = modules.pop().partition(".")[0]
        if package in found or package in (*sys.stdlib_module_names, "mlimb_cli"):
            continue
        files = _files_of(package)
        if not files or not files[0].is_file():
            # A notebook's code has no file, so nothing can tell that it is unchanged.
            found[package] = uuid.uuid4().hex if package == "__main__" else ""
        elif is_users_file(str(files[0])):
            sources = [file.read_bytes() for file in files]
            imported = [name for source in sources for name in _imports(source)]
            if any(map(_is_found_at_run_time, imported)):
                near = [*files[0].parent.glob("*.py"), *files[0].parent.glob("*/*.py")]
                sources += [file.read_bytes() for file in sorted(near)]
            found[package] = digest(*map(repr, sources))
            modules += imported
        else:
            found[package] = _installed_version(package, files)
    return found


def _installed_version(package: str, files: list[Path]) -> str:
    """With its size, since people install their own package again under one version."""
    from importlib.metadata import PackageNotFoundError, version

    try:
        number = version({"sklearn": "scikit-learn"}.get(package, package))
    except PackageNotFoundError:
        number = ""
    return digest(number, *(repr(file.read_bytes()) for file in files if len(files) < 200))


def _bytecode(code: CodeType) -> list[Any]:
    constants = [_bytecode(own) if inspect.iscode(own) else own for own in code.co_consts]
    return [code.co_code, code.co_names, *constants]


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(c) for c in code.co_consts if inspect.iscode(c)))


def _is_users_module(module: Any) -> bool:
    return is_users_file(getattr(module, "__dict__", {}).get("__file__") or "<none>")


def _named_values(namespace: dict[str, Any], names: set[str], depth: int = 3) -> list[Any]:
    """What code with these names can read there, also through the user's own modules."""
    found = []
    for name in sorted(names & namespace.keys()):
        value = namespace[name]
        if depth and inspect.ismodule(value) and _is_users_module(value):
            value = _named_values(vars(value), names, depth - 1)
        found.append((name, value))
    return found


class _AsItRuns(pickle.Pickler):
    """Writes an object with the user's code as this process has it, and the globals that it reads.

    Those may differ from the files: a script can change a global, or a file be edited after import.
    """

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self.fast, self._seen = True, dict[int, Any]()  # Equal values, shared or not, look alike.

    def _parts(self, obj: Any) -> list[Any] | None:
        if inspect.isfunction(obj) and is_users_file(obj.__code__.co_filename):
            read = _named_values(obj.__globals__, _names_in(obj.__code__))
            closed = [cell.cell_contents for cell in obj.__closure__ or ()]
            return [_bytecode(obj.__code__), obj.__defaults__, obj.__kwdefaults__, closed, read]
        if inspect.isclass(obj) and _is_users_module(sys.modules.get(obj.__module__)):
            own = [v for k, v in vars(obj).items() if inspect.isroutine(v) or k[0] != "_"]
            return [obj.__bases__, own]
        if isinstance(obj, staticmethod | classmethod):
            return [obj.__func__]
        if isinstance(obj, property):
            return [obj.fget]
        return [obj.__name__] if inspect.ismodule(obj) else None

    def reducer_override(self, obj: Any) -> Any:
        if id(obj) in self._seen:
            return tuple, ([list(self._seen).index(id(obj))],)
        if (parts := self._parts(obj)) is None:
            return NotImplemented
        self._seen[id(obj)] = obj
        return tuple, (parts,)


def identity_of(made: Any, module: str | None) -> str:
    """`module` is the one that a SPEC names."""
    sources = _sources([*(own.__module__ for own in _classes(made)), *filter(None, [module])])
    state = io.BytesIO()
    try:
        _AsItRuns(state).dump(made)
    except Exception:  # It holds something that cannot be compared, so it is always run afresh.
        return uuid.uuid4().hex
    return digest(repr(sorted(sources.items())), hashlib.sha256(state.getvalue()).hexdigest())


def pickled_with_code(made: Any) -> bytes:
    """The user's own modules go in whole, and installed ones by name."""
    import cloudpickle

    settled = {*cloudpickle.list_registry_pickle_by_value(), "__main__"}
    own = [
        module
        for name, module in list(sys.modules.items())
        if name not in settled
        and inspect.ismodule(module)
        and vars(module).get("__name__") == name
        and _is_users_module(module)
    ]
    with suppress(Exception), ExitStack() as registered:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
            registered.callback(cloudpickle.unregister_pickle_by_value, module)
        return cloudpickle.dumps(made)
    # A module holds something such as a lock, so each worker must import it for itself.
    return cloudpickle.dumps(made)
