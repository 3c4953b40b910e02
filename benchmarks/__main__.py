"""Run benchmarks and print their figures as a Markdown table: `python -m benchmarks [NAME ...]`.

A missing peer gives a row that says so. So does a failure, and the exit status is then 1.
"""

import argparse
import importlib
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Figure, attempt
from dtu_engine.compute.startup import tune_process

MINUTES = {
    "starting": 1,
    "features": 12,
    "scaling": 8,
    "growth": 15,
    "explorer": 2,
    "clicks": 3,
    "study": 12,
    "serving": 2,
    "recovery": 3,
    "large_upload": 1,
    "api_fuzzing": 3,
    "simulation": 1,
    "importing": 3,
    "counting": 13,
    "adaptive": 8,
    "safeguards": 10,
    "gibbs": 3,
    "designs": 3,
    "limma_edger": 1,
    "quality": 30,
    "long_reads": 2,
    "expression": 4,
    "dissertation": 12,
    "mehmood": 2,
    "assembly": 6,
    "events": 2,
    "enrichment": 1,
    "switches": 3,
    "dexseq": 14,
    "reliability": 6,
    "sample_warnings": 1,
    "soneson": 4,
}
"""Each benchmark's module, and about how long it takes on two cores once its inputs are generated."""


def main() -> None:
    tune_process()
    names = ", ".join(f"{name} ({minutes})" for name, minutes in MINUTES.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"The names, with their minutes (in all {sum(MINUTES.values())}): {names}."
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="all if left out")
    parser.add_argument("--only", nargs="+", default=[], metavar="FEATURE", help="for features, scaling and growth")
    shared = Path(__file__).resolve().parents[2] / "shared"
    parser.add_argument("--shared", type=Path, default=shared, help="holds data/ and panel/")
    parser.add_argument("--scratch", type=Path, default=Path(tempfile.gettempdir()) / "dtu-benchmarks")
    arguments = parser.parse_args()
    _check(parser, arguments.names, [*MINUTES])
    if arguments.only:
        from benchmarks.features.table import FEATURES
        from dtu_engine.catalog.methods import METHODS

        _check(parser, arguments.only, [*FEATURES | METHODS])
    arguments.scratch.mkdir(parents=True, exist_ok=True)
    bench = Bench(arguments.shared.resolve(), arguments.scratch.resolve(), tuple(arguments.only))
    sys.exit(_report(bench, arguments.names or [*MINUTES]))


def _check(parser: argparse.ArgumentParser, given: list[str], known: list[str]) -> None:
    if unknown := [name for name in given if name not in known]:
        parser.error(f"there is no {unknown[0]}; choose from {', '.join(known)}")


def _report(bench: Bench, names: list[str]) -> bool:
    """Returns whether anything failed."""
    failed, minutes = False, {}
    print("| Name | Measure | Result | Target | Detail |\n|---|---|---|---|---|")
    for name in names:
        started = time.perf_counter()
        for figure in attempt(name, _figures(bench, name)):
            failed |= figure.failed
            print(_row(name, figure), flush=True)
        minutes[name] = (time.perf_counter() - started) / 60
    each = ", ".join(f"{name} {took:.1f}" for name, took in minutes.items())
    print(f"\nThis took {sum(minutes.values()):.1f} minutes: {each}.")
    return failed


def _figures(bench: Bench, name: str) -> Iterator[Figure]:
    yield from importlib.import_module(f"benchmarks.{name}").measure(bench)


def _row(name: str, figure: Figure) -> str:
    value = "" if figure.value is None else format(figure.value, ",.0f" if figure.value >= 100 else ".3g")
    cells = [name, figure.what, f"{value} {figure.unit}", figure.target, figure.detail]
    return "| " + " | ".join(" ".join(cell.replace("|", "/").split()) for cell in cells) + " |"


if __name__ == "__main__":
    main()
