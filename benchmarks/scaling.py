"""What ten times the samples (24 to 240), features or reads costs each feature, and the methods that `growth` lacks.

Start-up would hide the growth, so it is left out: commands run on one thread inside this process, pages and downloads
come from a running server, and everything has run once before. A method is timed on a dataset in memory.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial

from click.testing import CliRunner

from app.cli import dtu
from app.cli.compile import TABLE_METHODS
from benchmarks._site import open_site
from benchmarks.features.inputs import SMALL, TEN_TIMES, Size
from benchmarks.features.lab import Lab
from benchmarks.features.table import FEATURES
from benchmarks.growth import MOST
from benchmarks.harness import Bench, Cost, Figure, no_figure, timed
from benchmarks.study.data import CONTRASTS
from dtu_engine import Dataset, Inputs, Settings, analyse, read_study
from dtu_engine.catalog.methods import METHODS
from dtu_engine.compute.runtime import SERIAL, Runtime

_WARM_UP = Size(24, 300)


def measure(bench: Bench) -> Iterator[Figure]:
    seconds: dict[str, list[float]] = defaultdict(list)
    broken = set()
    with open_site(bench) as site:
        for size in (_WARM_UP, SMALL, *TEN_TIMES.values()):
            lab = Lab(bench, site, size, FEATURES, _in_this_process)
            for name, cost in _work(lab).items():
                try:
                    seconds[name].append(cost().cpu if name not in broken else 0)
                except Exception as error:
                    broken.add(name)
                    yield no_figure(f"Ten times the size: {name}", error)
            lab.clear()
    for name, (_first, small, *large) in ((name, own) for name, own in seconds.items() if name not in broken):
        ratios = ", ".join(f"{cpu / small:.1f} for {axis}" for axis, cpu in zip(TEN_TIMES, large, strict=True))
        detail = f"{ratios}, from {small:.2f} s"
        yield Figure(f"Ten times the size: {name}", max(large) / small, "times the CPU", f"at most {MOST}", detail)


def _work(lab: Lab) -> dict[str, Callable[[], Cost]]:
    @cache
    def dataset(kind: str) -> Dataset:
        return read_study(Inputs(folder=lab.size.files(lab.bench, kind)), Runtime())

    def method(name: str) -> Cost:
        kind = "salmon" if METHODS[name].needs_bootstraps else "alignments"
        return timed(partial(analyse, dataset(kind), Settings(method=name, contrast=CONTRASTS[:1]), SERIAL), 1)

    features = {
        name: partial(lab.cost, name, feature.growth)
        for name, feature in FEATURES.items()
        if lab.bench.wants(name) and (feature.command or feature.growth != "command")
    }
    others = [name for name in METHODS if name not in TABLE_METHODS and lab.bench.wants(name)]
    return features | {f"method {name}": partial(method, name) for name in others}


def _in_this_process(*words: str) -> Cost:
    def invoke() -> None:
        result = CliRunner().invoke(dtu, words, catch_exceptions=False, default_map={words[0]: {"threads": 1}})
        if result.exit_code:
            raise RuntimeError(result.output)

    return timed(invoke, repeats=1)
