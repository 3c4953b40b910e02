"""The science of DTU Explorer as a plain library. See docs/tutorial.md for the Python API."""

import pkgutil
from typing import Any

_EXPORTS = {
    "Counts": "counts",
    "Dataset": "dataset",
    "Design": "design.model",
    "InputError": "errors",
    "Inputs": "inputs",
    "Result": "result",
    "Runtime": "compute.runtime",
    "Settings": "settings",
    "analyse": "analysis.pipeline",
    "read_study": "readers.study",
    "run": "analysis.pipeline",
}
__all__ = [*_EXPORTS]


def __getattr__(name: str) -> Any:
    # Importing on first use keeps numpy and pandas out of `dtu --help`.
    if name not in _EXPORTS:
        raise AttributeError(f"module 'dtu_engine' has no attribute '{name}'")
    return pkgutil.resolve_name(f"dtu_engine.{_EXPORTS[name]}:{name}")
