"""`limma` and `limma-simes` against R on love2018 with the filter `expr`: agreement and CPU.

`edger` follows a later edgeR than the panel's script calls, and is compared with it by `gibbs`.
"""

from collections.abc import Iterator

from benchmarks._peers import read_counts, timed_analysis, usage_agreement
from benchmarks.harness import Bench, Figure, attempt, speedup
from dtu_engine.settings import Settings


def measure(bench: Bench) -> Iterator[Figure]:
    for method in ("limma", "limma-simes"):
        yield from attempt(f"{method}, love2018", _against_r(bench, method))


def _against_r(bench: Bench, method: str) -> Iterator[Figure]:
    files = bench.study("love2018")
    _, seconds, folder = bench.r_peer(method, "expr", *files)
    result, cost = timed_analysis(read_counts(*files), Settings(method=method, filter="expr"))
    yield from usage_agreement(f"{method}, love2018", result, folder)
    yield speedup(f"{method}, love2018: the analysis against R", cost.cpu, seconds, "5 or more")
