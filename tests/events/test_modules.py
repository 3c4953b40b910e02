"""Splicing modules and coverage along events, and the two methods that test them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from scipy.spatial.distance import jensenshannon

from app.figures.modules import module_figure
from app.report.build import stored
from dtu_engine import Counts, Dataset, InputError, Inputs, Settings, analyse, read_study
from dtu_engine.catalog.bins import BINS
from dtu_engine.compute.runtime import SERIAL
from dtu_engine.design.formula import build_design
from dtu_engine.events.flanks import TYPES
from dtu_engine.events.modules import MOST_PATHS, from_junctions
from dtu_engine.methods import dsplicetype
from dtu_engine.results.file import open_result
from dtu_engine.results.gene import load_gene
from dtu_engine.results.rows import Thresholds
from tests.core.studies import counts_of, sheet
from tests.events.genes import FORMS, annotation_of
from tests.events.test_events import _sam

# Two cassette exons, at 1000-1100 and 2000-2100, and a constitutive intron after them.
PATHS = [
    [(100, 1000), (1100, 2000), (2100, 3000)],
    [(100, 1000), (1100, 3000)],
    [(100, 2000), (2100, 3000)],
    [(100, 3000)],
]
INTRONS = [*sorted({intron for path in PATHS for intron in path}), (3100, 4000)]
USES = np.array([[intron in path or intron[0] > 3000 for path in PATHS] for intron in INTRONS])


def junctions(reads, introns=INTRONS):
    """From genes by junctions by samples."""
    features = pd.DataFrame(introns * len(reads), columns=["start", "end"]).assign(
        feature_id=lambda table: "j" + table.index.astype("str"),
        gene_id=np.repeat([f"g{gene}" for gene in range(len(reads))], len(introns)),
        chrom="1",
    )
    values = np.concatenate(reads)
    return Counts.grouped(features, [f"s{n}" for n in range(values.shape[1])], values, "junction", True)


def study(changed, genes=300):
    rng = np.random.default_rng(0)
    mixes = np.repeat(rng.dirichlet([3] * 4, genes)[:, :, None], 8, axis=2)
    mixes[:changed] = np.repeat([[0.5, 0.1], [0.2, 0.2], [0.2, 0.2], [0.1, 0.5]], 4, axis=1)
    rates = rng.gamma(200 * mixes) * rng.lognormal(0, 0.7, (genes, 1, 1))
    return Dataset(sheet("AAAABBBB"), junctions(rng.poisson(USES @ rates)))


def test_a_complex_event_is_one_module_with_its_true_shares():
    shares = np.array([[0.4], [0.3], [0.2], [0.1]])
    modules = from_junctions(junctions([USES @ shares * 1000]), None)
    assert modules.features["introns"].tolist() == [",".join(f"{a + 1}-{b}" for a, b in path) for path in PATHS]
    assert modules.features["module"].unique().tolist() == ["M1"]
    assert modules.usage() == pytest.approx(shares, abs=0.005)


def test_a_stray_junction_does_not_join_modules():
    introns = [(100, 200), (100, 250), (300, 400), (350, 400), (100, 400)]
    modules = from_junctions(junctions([np.array([[900], [100], [500], [500], [6]])], introns), None)
    assert modules.features["feature_name"].tolist() == ["M1.1", "M1.2", "M2.1", "M2.2"]
    assert modules.usage()[:, 0] == pytest.approx([0.9, 0.1, 0.5, 0.5])


def test_a_tangle_keeps_its_strongest_junctions():
    introns = [(1000 * a + 100, 1000 * b) for a in range(12) for b in range(a + 1, 13)]
    reads = np.array([[1000 // (end - start + 100) * 100 + 20] for start, end in introns])
    modules = from_junctions(junctions([reads], introns), None)
    assert modules.features.groupby("module").size().between(2, MOST_PATHS).all()


@pytest.mark.parametrize("method", ["diffsplice", "adaptive", "dexseq"])
def test_changed_modules_are_found_without_an_annotation(method):
    called = analyse(study(30), Settings(method=method, bins="module")).genes["q_value"] <= 0.05
    assert called[:30].sum() >= 27 and called[30:].sum() <= 5


def test_diffsplice_is_calibrated_and_gives_the_distance():
    result = analyse(study(0, 600), Settings(method="diffsplice"))
    assert 0.03 < (result.genes["p_value"] <= 0.05).mean() < 0.07 and not (result.genes["q_value"] <= 0.05).any()
    usage = result.counts.usage()[:4]
    assert result.features["js_distance"][0] == pytest.approx(jensenshannon(usage[:, :4].mean(1), usage[:, 4:].mean(1)))


def test_the_gene_page_draws_every_path():
    with stored(analyse(study(3, 20), Settings(bins="module")), None) as kept:
        figure = go.Figure(module_figure(load_gene(open_result(kept.file), "g0", Thresholds())).to_dict())
    assert list(figure.layout.yaxis.ticktext) == [f"M1.{number}" for number in (1, 2, 3, 4)]
    assert [trace.hovertext for trace in figure.data if trace.hovertext][3] == "Introns 101-3000"


def test_what_cannot_be_done_is_refused():
    with pytest.raises(InputError, match="no splicing module"):
        from_junctions(junctions([np.full((2, 2), 50)], [(100, 200), (300, 400)]), None)
    with pytest.raises(InputError, match="Start from BAM files"):
        analyse(study(0, 5), Settings(method="dsplicetype"))


def test_coverage_gives_psi(tmp_path):
    def padded(exons):
        return np.append([1, *np.ravel(exons)[1:-1] + 500], 2000).reshape(-1, 2).tolist()

    annotation = annotation_of({kind: [*map(padded, FORMS[kind])] for kind in TYPES})
    annotation.save(tmp_path / "genes")
    (tmp_path / "a.sam").write_text(_sam(annotation, [36], False))
    (tmp_path / "b.sam").write_text(_sam(annotation, [50], False))
    (tmp_path / "samples.tsv").write_text("sample\tcondition\tpath\na\tA\ta.sam\nb\tB\tb.sam\n")
    dataset = read_study(Inputs(samples=tmp_path / "samples.tsv", annotation=tmp_path / "genes", strand="none"))
    events = BINS["event-flanks"].load()(dataset.alignments, dataset.annotation, Settings(), SERIAL)
    assert events.usage() == pytest.approx(np.full((5, 2), 0.25), abs=0.02)


def test_dsplicetype_finds_steps_and_holds_its_level():
    rng = np.random.default_rng(0)
    total = rng.poisson(rng.lognormal(5.5, 0.7, (1000, 1)) * np.repeat([1, 3], 3)) * 1.0
    psi = rng.uniform(0.1, 0.4, (1000, 1)) * rng.lognormal(0, 0.1, total.shape)
    psi[:50, 3:] *= 2.5
    layers = {"total": total, "reads": rng.poisson(psi * total) * 1.0, "length": np.ones(total.shape)}
    counts = replace(counts_of({f"g{n}": [own] for n, own in enumerate(layers["reads"])}, "event"), layers=layers)
    (tests,) = dsplicetype.test(counts, build_design(sheet("AAABBB"), Settings()), Settings(), SERIAL)
    assert (tests.p_value[:50] < 0.005).mean() > 0.8 and 0.03 < (tests.p_value[50:] <= 0.05).mean() < 0.07
