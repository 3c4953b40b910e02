"""The EM, effective lengths, bootstraps and long reads against known truth."""

from dataclasses import replace

import numpy as np
import pytest

from dtu_engine.counting.abundance import Evidence, Mixture
from dtu_engine.counting.arrays import Lists, offsets_of
from tests.counting.worlds import Isoform, annotation_of, count, load, over, sequenced, write_bam

BRIEF = Isoform("brief", "A", "1", "+", ((1000, 1300), (2000, 2200)))
LENGTHY = Isoform("lengthy", "A", "1", "+", ((1000, 1300), (3000, 7700)))
ANNOTATION = annotation_of([BRIEF, LENGTHY])


@pytest.fixture(scope="module")
def equal_molecules(tmp_path_factory):
    rng = np.random.default_rng(0)
    reads = sequenced(BRIEF, 2 * 301, rng) + sequenced(LENGTHY, 2 * 4801, rng)
    return load(ANNOTATION, write_bam(tmp_path_factory.mktemp("em") / "a.bam", reads))


@pytest.mark.parametrize("seed", range(10))
def test_the_estimate_is_as_likely_as_that_of_plain_em_run_for_long(seed):
    rng = np.random.default_rng(seed)
    members = rng.random((30, 12)) < rng.uniform(0.05, 0.6)
    fragments, lengths = rng.poisson(np.exp(rng.normal(3, 2, 30))), rng.uniform(100, 3000, 12)
    classes = Lists(offsets_of(members.sum(axis=1)), np.nonzero(members)[1].astype(np.int32))
    estimate = Mixture.arrange(Evidence(classes, fragments, lengths)).estimate(fragments)
    used = members.any(axis=1) & (fragments > 0)
    weights, fragments, plain = members[used] / lengths, fragments[used], np.ones(12)
    for _ in range(3000):
        plain *= (fragments / (weights @ plain)) @ weights
    assert estimate.sum() == pytest.approx(fragments.sum(), abs=0.01)
    assert fragments @ np.log(weights @ estimate) > fragments @ np.log(weights @ plain) - 0.05


def test_isoforms_of_500_and_5000_bases_at_equal_tpm_are_used_equally(equal_molecules):
    counts = count("transcript", equal_molecules, ANNOTATION)
    np.testing.assert_allclose(counts.usage()[:, 0], 0.5, atol=0.02)
    np.testing.assert_allclose(counts.layers["length"][:, 0], [301, 4801], atol=2)
    np.testing.assert_allclose(counts.layers["reads"][:, 0], [602, 9602], atol=50)
    assert "variance" not in counts.layers


def test_fragment_lengths_are_not_biased_by_short_exons(tmp_path):
    isoform = Isoform("t", "A", "1", "+", tuple((1000 * i, 1000 * i + 350) for i in range(1, 30)))
    reads = sequenced(isoform, 4000, np.random.default_rng(0), fragment=(200, 40))
    lengths = load(annotation_of([isoform]), write_bam(tmp_path / "a.bam", reads)).reports[0].fragment_lengths
    assert np.average(np.arange(len(lengths)), weights=lengths) == pytest.approx(200, abs=4)


def test_bootstraps_are_seeded_and_near_poisson_for_distinct_isoforms(equal_molecules):
    unscaled = replace(equal_molecules, scaling="none")
    one, same, other = (count("transcript", unscaled, ANNOTATION, bootstraps=200, seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(one.layers["variance"], same.layers["variance"])
    assert not np.array_equal(one.layers["variance"], other.layers["variance"])
    np.testing.assert_allclose(one.layers["variance"], one.values, rtol=0.35)


def test_long_reads_get_no_length_correction_and_some_slack(tmp_path):
    full = Isoform("full", "A", "1", "+", ((1000, 1400), (2000, 2400), (3000, 6000)))
    nested = Isoform("nested", "A", "1", "+", ((1000, 1400), (2000, 2400)))
    wobbly = replace(nested, exons=((900, 1403), (1998, 2410)))
    molecules = [full] * 30 + [nested] * 20 + [wobbly] * 10
    annotation = annotation_of([full, nested])
    path = write_bam(tmp_path / "a.bam", [over(f"r{i}", one.bases) for i, one in enumerate(molecules)])
    alignments = load(annotation, path)
    assert alignments.long_reads
    np.testing.assert_allclose(count("transcript", alignments, annotation).values[:, 0], [30, 30], atol=0.05)
