"""Numba defaults, set once.

Kernels are serial and release the GIL; `Runtime` runs them on threads. Numba's own parallel layer is not used:
it compiles slowly, spins while it waits and is not safe to fork.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import is_jitted

F = TypeVar("F", bound=Callable[..., Any])

_DEFAULTS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


def kernel(function: F) -> F:
    """Compile a function of arrays and numbers on first use, and keep the machine code on disk."""
    return _compiled(function)


def bare_kernel(function: F) -> F:
    """A kernel that allocates no array. It skips reference counting, which can take a third of the time."""
    return _compiled(function, _nrt=False)


def inline(function: F) -> F:
    """Compile a small helper into the kernels that call it."""
    return _compiled(function, inline="always")


def _compiled(function: F, **options: Any) -> F:
    dispatcher: Any = numba.njit(**_DEFAULTS, **options)(function)
    dispatcher._cache = _KernelCache(function)
    return cast(F, dispatcher)


class _KernelCache(FunctionCache):
    """What `cache=True` gives, with two changes."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first import its whole compiler, for half a second. Stored code needs only the runtime."""
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        """Numba watches only the kernel's own file, so after an upgrade it could run an old copy of a helper."""
        return super()._index_key(sig, codegen), _ingredients(self._py_func)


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
