"""How hot loops are compiled, and cached on disk.

Numba's own cache notices edits to a kernel's file alone, though helpers, constants and types from other files are
compiled into it. Here a cached kernel is stamped with every file of the project that its module imports.
"""

import hashlib
import inspect
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import (
    CompileResultCacheImpl,
    FunctionCache,
    IndexDataCacheFile,
    InTreeCacheLocator,
    UserProvidedCacheLocator,
)
from numba.extending import is_jitted, register_jitable

from pipeline.cache import cache_folder, preferred_cache
from pipeline.compiler import WholeKernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])
_IMPORT = re.compile(rb"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def compiled(function: Function, **options: Any) -> Function:
    """`options` are those of `numba.njit`."""
    options |= {"pipeline_class": WholeKernelCompiler, "no_cfunc_wrapper": True, "error_model": "numpy"}
    dispatcher = njit(**options)(function)
    if is_jitted(dispatcher):  # it is not under NUMBA_DISABLE_JIT
        with suppress(RuntimeError, OSError):  # no folder is writable, so each process compiles for itself
            dispatcher._cache = _Cache(function)  # type: ignore[attr-defined]
    return cast(Function, dispatcher)


def compiled_with(**options: Any) -> Callable[[Function], Function]:
    return partial(compiled, **options)


def imported_kernels() -> dict[str, Any]:
    """Those of Wakeline that have a cache, by `module:name`."""
    own = [module for name, module in list(sys.modules.items()) if name.startswith(("pipeline.", "models."))]
    found: list[Any] = [each for module in own for each in vars(module).values() if is_jitted(each)]
    return {f"{each.__module__}:{each.__name__}": each for each in found if isinstance(each._cache, _Cache)}


def cached_forms(dispatcher: Any) -> dict[Any, Path]:
    """The signatures for which a kernel is on disk, with their files."""
    index = dispatcher._cache._cache_file._load_index()
    return {signature: Path(dispatcher._cache.cache_path, file) for (signature, *_), file in index.items()}


# These allocate nothing, and run much faster without reference counts.
kernel = compiled_with(_nrt=False)
part_of_kernel = register_jitable(_nrt=False, no_cfunc_wrapper=True, error_model="numpy")


class _InCacheFolder(InTreeCacheLocator):
    """A folder for each stamp, so that installs of different versions can share the cache."""

    root = staticmethod(cache_folder)

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)
        self._cache_path = str(self.root() / "kernels" / _stamp_of(function)[:32])


class _InChosenCache(_InCacheFolder):
    root = staticmethod(preferred_cache)

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> Any:
        return super().from_function(function, file) if os.environ.get("WAKELINE_CACHE") else None

    def ensure_cache_path(self) -> None:
        if not any(Path(self._cache_path).glob("*.nbi")):  # Once it is filled, it may be read-only.
            super().ensure_cache_path()


class _Places(CompileResultCacheImpl):
    """The first that will do: `NUMBA_CACHE_DIR`, `WAKELINE_CACHE`, beside the source, or `cache_folder`."""

    _locator_classes = [UserProvidedCacheLocator, _InChosenCache, InTreeCacheLocator, _InCacheFolder]  # noqa: RUF012


class _Files(IndexDataCacheFile):
    def save(self, key: Any, data: Any) -> None:
        """Numba numbers a kernel's files, so two processes that compile different forms could take the same one."""
        name = self._data_name(int(hashlib.sha256(repr(key[:2]).encode()).hexdigest()[:12], 16))
        self._save_data(name, data)
        self._save_index(self._load_index() | {key: name})


class _Cache(FunctionCache):
    _impl_class = _Places

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Files(self._cache_path, self._impl.filename_base, _stamp_of(function))

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full or read-only disk costs only the time to compile again.
            super().save_overload(sig, data)


def _stamp_of(function: Callable[..., Any]) -> str:
    return _stamp(Path(inspect.getfile(function)), function.__module__.count("."))


@cache
def _stamp(module: Path, depth: int) -> str:
    found, unread = set(), [module]
    while unread:
        if (path := unread.pop()) not in found:
            found.add(path)
            unread += _read(path, module.parents[depth])[1]
    return hashlib.sha256(b"".join(_read(path, module.parents[depth])[0] for path in sorted(found))).hexdigest()


@cache
def _read(module: Path, root: Path) -> tuple[bytes, list[Path]]:
    """A digest of the file, and the files below `root` that it imports from."""
    source, imported = module.read_bytes(), []
    for package, names in _IMPORT.findall(source):
        base = root.joinpath(*package.decode().split("."))
        submodules = [base / f"{name}.py" for name in re.findall(r"\w+", names.decode())] if base.is_dir() else []
        imported += [path for path in (base.with_suffix(".py"), base / "__init__.py", *submodules) if path.is_file()]
    return hashlib.sha256(source).digest(), imported
