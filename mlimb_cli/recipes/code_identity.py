"""Which code an outside method is: the source of the user's own files, and others' versions."""

import ast
import inspect
import site
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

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
            found[package] = digest(*map(repr, sources))
            modules += [name for source in sources for name in _imports(source)]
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


def _bytecode(code: Any) -> list[Any]:
    constants = [_bytecode(own) if inspect.iscode(own) else own for own in code.co_consts]
    return [code.co_code, code.co_names, *constants]


def identity_of(made: Any, module: str | None) -> str:
    """`module` is the one that a SPEC names. Without one, the object's state counts too."""
    import joblib

    kinds = _classes(made)
    sources = _sources([*(kind.__module__ for kind in kinds), *([module] if module else [])])
    if module:
        return digest(repr(sorted(sources.items())))
    # A file may have been edited since this process imported it.
    methods = [own for kind in kinds for own in vars(kind).values() if inspect.isfunction(own)]
    running = [
        _bytecode(own.__code__) for own in methods if is_users_file(own.__code__.co_filename)
    ]
    try:
        state = joblib.hash(made)
    except Exception:  # It holds something that cannot be pickled.
        state = uuid.uuid4().hex
    return digest(repr((sorted(sources.items()), running, state)))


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
        and is_users_file(vars(module).get("__file__") or "<none>")
    ]
    with suppress(Exception), ExitStack() as registered:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
            registered.callback(cloudpickle.unregister_pickle_by_value, module)
        return cloudpickle.dumps(made)
    # A module holds something such as a lock, so each worker must import it for itself.
    return cloudpickle.dumps(made)
