"""Numba defaults, set once.

Kernels are serial and release the GIL; `Runtime` runs them on threads. Numba's own parallel layer is not used:
it compiles slowly, spins while it waits and is not safe to fork.

Three things rest on numba's internals, and none is needed to run. Two save time, and are used only with the versions
that they were checked against. The third keeps compiled kernels on disk; without it, each process compiles its own.
"""

import functools
import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import is_jitted

F = TypeVar("F", bound=Callable[..., Any])

_DEFAULTS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
_NEWEST_CHECKED = (0, 68)
_CHECKED = numba.version_info.short <= _NEWEST_CHECKED


def kernel(function: F) -> F:
    """Compile a function of arrays and numbers on first use, and keep the machine code on disk."""
    return _compiled(function)


def bare_kernel(function: F) -> F:
    """A kernel that allocates no array. It skips reference counting, which can take a third of the time.

    It also becomes part of the kernels that call it, because handing over many arrays costs more than a short loop.
    """
    return _compiled(function, _nrt=False, forceinline=True) if _CHECKED else _compiled(function)


def inline(function: F) -> F:
    """Compile a small helper into the kernels that call it."""
    return _compiled(function, inline="always")


def _compiled(function: F, **options: Any) -> F:
    dispatcher: Any = numba.njit(**_DEFAULTS, **options)(function)
    with suppress(ImportError, AttributeError, TypeError, RuntimeError, OSError):
        dispatcher._cache = _cache_of(function)
    return cast(F, dispatcher)


def _cache_of(function: Callable[..., Any]) -> Any:
    try:
        return _cache_class()(function)
    except RuntimeError:  # Neither the installation nor the home folder can be written to.
        numba.config.CACHE_DIR = str(_temporary_folder())  # type: ignore[attr-defined]
        return _cache_class()(function)


def _temporary_folder() -> Path:
    """Kernels are code, so no other user may be able to put files there."""
    folder = Path(tempfile.gettempdir()) / f"dtu-explorer-kernels-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise PermissionError(f"{folder} is open to other users")
    return folder


@functools.cache
def _cache_class() -> type:
    from numba.core.caching import FunctionCache

    plain_key = FunctionCache._index_key

    class KernelCache(FunctionCache):
        """What `cache=True` gives, with three changes."""

        def load_overload(self, sig: Any, target_context: Any) -> Any:
            """Numba would first import its whole compiler, for half a second. Stored code needs only the runtime."""
            if not _CHECKED:
                return super().load_overload(sig, target_context)
            from numba.core.runtime import rtsys

            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)

        def save_overload(self, *arguments: Any, **options: Any) -> None:
            """A full disk costs the next process a compilation, and this one nothing."""
            with suppress(OSError):
                super().save_overload(*arguments, **options)

        def _index_key(self, *arguments: Any, **options: Any) -> Any:
            """Numba watches only the kernel's own file, so after an upgrade it could run an old copy of a helper."""
            return plain_key(self, *arguments, **options), _ingredients(self._function)

        def __init__(self, function: Callable[..., Any]) -> None:
            super().__init__(function)
            self._function = function

    return KernelCache


def _ingredients(function: Any) -> tuple[Any, ...]:
    """The code of a kernel, with the constants and the other kernels that are compiled into it."""
    code = function.__code__
    found: list[Any] = [code.co_code, code.co_names]
    for value in (*code.co_consts, *map(function.__globals__.get, code.co_names)):
        if isinstance(value, int | float | tuple):
            found.append(repr(value))
        elif is_jitted(value) and value.py_func is not function:
            found.append(_ingredients(value.py_func))
    return tuple(found)
