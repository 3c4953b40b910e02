"""Settings for a process that is ours alone: the `dtu` command or a job. The library never applies them itself."""

import atexit
import ctypes
import gc
import os

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_process() -> None:
    """Call this before numpy is imported."""
    # The engine runs its own threads; a BLAS pool beside them only spins.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    # Left alone, the collector rescans pandas and numba during their import and at exit: a third of a small run.
    # The imports make about half as many objects as this.
    gc.set_threshold(500_000, 50, 50)
    atexit.register(gc.freeze)
    # Fresh memory costs page faults. With one allocator that keeps some of what is freed, most arrays need none.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):  # Only the GNU C library has it.
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)
