"""Each donor and each library counts once, and any column can be asked about."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dtu_engine import Dataset, Settings, analyse
from dtu_engine.design.formula import build_design
from dtu_engine.errors import InputError
from dtu_engine.reliability.draws import Resampler
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.simulation.study import simulate
from tests.core.studies import counts_of, sheet, switching_genes, two_groups


def simulated(**options):
    study = simulate(Scenario(genes=500, seed=1, **options))
    return study.count_dataset(), set(study.truth.query("status == 1")["gene_id"]), study.record.design


def calls(result, contrast=0):
    genes = result.genes[result.genes["contrast"] == result.design.contrasts[contrast].name]
    return set(genes["gene_id"][genes["q_value"] <= 0.05])


def on_lanes(dataset):
    whole = dataset.counts.values.astype(int)
    first = np.random.default_rng(0).binomial(whole, 0.5)
    table = pd.concat([dataset.samples, dataset.samples.rename("{}b".format)])
    return Dataset(
        table, replace(dataset.counts, samples=tuple(table.index), values=1.0 * np.hstack([first, whole - first]))
    )


@pytest.mark.parametrize("method", ["adaptive", "limma", "deseq2"])
@pytest.mark.parametrize("design", ["~ (1|donor) + visit + condition", "~ donor + visit + condition"])
def test_donors_that_differ_give_no_calls_between_their_groups(design, method):
    dataset, _, _ = simulated(samples_per_donor=4, dtu_genes=0)
    result = analyse(dataset, Settings(design=design, method=method))
    (contrast,) = result.record.contrasts
    assert (contrast.replication, contrast.units) == ("between donors", 6)
    assert contrast.genes_called <= 3


def test_unbalanced_donors_on_lanes_keep_their_power_and_their_fdr():
    dataset, truth, design = simulated(replicates=6, samples_per_donor=4, unbalanced=True, lanes=2, dtu_genes=50)
    found = calls(analyse(dataset, Settings(design=design)))
    assert len(found & truth) >= 30 and len(found - truth) <= 4


def test_a_donor_column_that_is_left_out_stops_the_run_and_can_be_merged():
    dataset, _, _ = simulated(samples_per_donor=4, dtu_genes=0)
    with pytest.raises(InputError, match=r"share their 'donor'.*\(1\|donor\)"):
        analyse(dataset, Settings(design="~ visit + condition"))
    merged = analyse(dataset, Settings(design="~ visit + condition", related_samples="merge"))
    kept = analyse(dataset, Settings(design="~ visit + condition", related_samples="keep"))
    assert len(calls(merged)) <= 3 and len(calls(kept)) > 30
    assert any(note.level == "warning" and "kept as replicates" in note.text for note in kept.record.notes)


def test_intervals_between_donors_cover_no_change():
    dataset, _, design = simulated(samples_per_donor=4, dtu_genes=0)
    features = analyse(dataset, Settings(design=design)).features.dropna(subset="p_value")
    assert ((features["delta_low"] <= 0) & (features["delta_high"] >= 0)).mean() > 0.93


def test_within_donors_the_random_term_is_the_paired_fit():
    dataset, _, _ = simulated(donors=True, replicates=4, dtu_genes=50)
    random, paired = (analyse(dataset, Settings(design=f"~ {term} + condition")) for term in ("(1|donor)", "donor"))
    np.testing.assert_allclose(random.genes["p_value"], paired.genes["p_value"], rtol=1e-5)
    assert (random.record.contrasts[0].replication, random.record.contrasts[0].units) == ("within donors", 4)


def test_unlabelled_lanes_are_named_and_merge_to_the_libraries():
    whole = two_groups()
    with pytest.raises(InputError, match=r"technical replicates.*'s0' and 's0b'"):
        analyse(on_lanes(whole))
    merged = analyse(on_lanes(whole), Settings(related_samples="merge"))
    assert merged.record.merged["s5"] == ["s5", "s5b"]
    pd.testing.assert_frame_equal(merged.genes, analyse(whole).genes)


def test_a_copied_column_is_kept_once_and_refused_across_groups():
    whole = two_groups()
    values = np.hstack([whole.counts.values, whole.counts.values[:, :1]])
    counts = replace(whole.counts, samples=(*whole.counts.samples, "s6"), values=values)
    merged = analyse(Dataset(sheet("AAABBBA"), counts), Settings(related_samples="merge"))
    np.testing.assert_array_equal(merged.counts.values, whole.counts.values)
    with pytest.raises(InputError, match=r"identical counts.*different groups"):
        analyse(Dataset(sheet("AAABBBB"), counts), Settings(related_samples="merge"))


def test_replicates_that_all_differ_by_counting_alone_pass():
    rng = np.random.default_rng(0)
    genes = {f"g{gene}": rng.poisson([[600], [300]], (2, 6)) for gene in range(200)}
    assert analyse(Dataset(sheet("AAABBB"), counts_of(genes))).record.contrasts[0].genes_tested == 200


def test_pairs_beside_unpaired_controls():
    groups = ["skin", "lesion"] * 4 + ["healthy"] * 3
    table = sheet(groups, patient=[*np.repeat(list("abcd"), 2), *"xyz"])
    dataset = Dataset(table, counts_of(switching_genes([group == "lesion" for group in groups])))
    result = analyse(
        dataset, Settings(design="~ patient + condition", contrast=["lesion vs skin", "lesion vs healthy", "any"])
    )
    judged = [(contrast.replication, contrast.units) for contrast in result.record.contrasts[:2]]
    assert judged == [("within donors", 4), ("between donors", 7)]
    assert all(28 <= len(calls(result, at)) <= 35 for at in range(3))


def test_a_slope_needs_no_groups():
    severity = np.linspace(0.5, 9.5, 10)
    rng = np.random.default_rng(0)
    genes = {f"g{gene}": rng.poisson(rng.gamma(300, 3, (2, 10))) for gene in range(100)}
    genes["g0"] = np.rint(2000 * np.array([0.2 + 0.05 * severity, 0.8 - 0.05 * severity]))
    result = analyse(
        Dataset(sheet(severity).set_axis(["severity"], axis=1), counts_of(genes)), Settings(design="~ severity")
    )
    assert calls(result) == {"g0"}
    assert result.features["delta_usage"][0] == pytest.approx(0.05, abs=1e-3)


@pytest.fixture
def course():
    """Two groups of three donors, each sampled at four times."""
    times = [0, 6, 12, 24] * 6
    return sheet(np.repeat(["wt", "ko"], 12), donor=np.repeat(list("abcdef"), 4), time=[f"{at}h" for at in times])


@pytest.mark.parametrize(
    ("contrast", "value", "replication"),
    [
        ("ko vs wt at 24h", 24, "between donors"),
        ("24h vs 0h in ko", 48, "within donors"),
        ("(24h vs 0h in ko) vs (24h vs 0h in wt)", 24, "within donors"),
        ("24h vs rest", 1.5 * (24 - 6), "within donors"),
    ],
)
def test_contrasts_estimate_what_they_say(course, contrast, value, replication):
    design = build_design(course, Settings(design="~ (1|donor) + condition * time", contrast=[contrast]))
    response = course["time"].str[:-1].astype(float) * (1 + (course["condition"] == "ko"))
    (asked,) = design.contrasts
    assert asked.matrix @ np.linalg.lstsq(design.matrix, response)[0] == pytest.approx([value])
    assert asked.replication == replication


def test_a_time_course_asks_for_any_change_and_for_a_difference_in_course(course):
    design = build_design(course, Settings(design="~ (1|donor) + condition * spline(time, 2)"))
    found = {contrast.name: (contrast.df, contrast.replication) for contrast in design.contrasts}
    assert found == {
        "ko vs wt": (1, "between donors"),
        "time": (2, "within donors"),
        "condition:time": (2, "within donors"),
    }


def test_two_treatments_are_one_analysis_without_a_column_called_condition():
    table = sheet(["no", "no", "yes", "yes"] * 3, salmonella=["no", "yes"] * 6, donor=np.repeat(list("abc"), 4))
    design = build_design(table.rename(columns={"condition": "ifng"}), Settings(design="~ donor + ifng * salmonella"))
    names = {contrast.name for contrast in design.contrasts}
    assert names == {"ifng: yes vs no", "salmonella: yes vs no", "ifng:salmonella"}
    assert len(design.focused(design.contrasts[-1]).groups) == 4


def test_slips_in_the_sheet_are_pointed_out():
    table = sheet(["control"] * 3 + ["treated", "treated", "traeted"])
    assert "nearly 'treated'" in build_design(table, Settings()).notes[-1].text
    assert "'day' splits the samples just as" in build_design(sheet("AABB", day="xxyy"), Settings()).notes[-1].text


def test_resampling_draws_whole_donors(course):
    design = build_design(course, Settings(design="~ (1|donor) + time + condition"))
    resampler = Resampler(design, np.random.default_rng(0))
    drawn = [*resampler.subsets(2, 3), *resampler.mocks(2, 3)[1]]
    assert resampler.most == 3 and len(drawn) == 6
    for own in drawn:
        assert own.samples["donor"].value_counts().tolist() == [4] * 4
        assert (own.contrasts[0].replication, own.contrasts[0].units) == ("between donors", 4)


def test_biopsies_of_one_tumour_count_once_within_their_donor():
    rng, genes = np.random.default_rng(0), {}
    for gene in range(300):
        usage = np.repeat(rng.beta(30, 30, 10), 3) + rng.normal(0, 0.025, 30)
        genes[f"g{gene}"] = rng.poisson(rng.gamma(20, 50, 30) * np.array([usage, 1 - usage]))
    table = sheet(["normal"] * 15 + ["tumour"] * 15, donor=[*np.repeat(list("abcde"), 3)] * 2)
    for design in ("~ (1|donor) + condition", "~ donor + condition"):
        result = analyse(Dataset(table, counts_of(genes)), Settings(design=design))
        assert len(calls(result)) <= 1
        assert (result.record.contrasts[0].replication, result.record.contrasts[0].units) == ("between sets", 10)


def test_repeats_within_a_donor_that_are_not_alike_all_count():
    dataset, _, design = simulated(donors=True, samples_per_donor=3, dtu_genes=50)
    assert analyse(dataset, Settings(design=design)).record.contrasts[0].replication == "within donors"


@pytest.mark.parametrize("contrast", [[], ["condition1 vs condition0 at tissue1"]])
def test_donors_that_respond_in_their_own_way_count_once_in_a_crossed_design(contrast):
    rng, (donor, group, tissue) = np.random.default_rng(0), np.indices((6, 2, 4)).reshape(3, -1)
    levels = 6 + rng.normal(0, 0.25, (200, 2, 12))[..., 2 * donor + group] + rng.normal(0, 0.1, (200, 2, 48))
    table = pd.DataFrame({"donor": donor, "condition": group, "tissue": tissue}).rename(index="s{}".format)
    table = table.apply(lambda column: column.name + column.astype(str))
    counts = counts_of({f"g{gene}": values for gene, values in enumerate(rng.poisson(np.exp(levels)))})
    result = analyse(Dataset(table, counts), Settings(design="~ (1|donor) + condition * tissue", contrast=contrast))
    assert result.record.contrasts[0].replication == "between sets" and len(calls(result)) <= 2
    assert [each.units for each in result.record.contrasts] == ([12] if contrast else [12, 6])
    mixed = table.assign(disease=np.where(donor > 2, "ill", "well"))
    crossed = "~ (1|donor) + disease * condition"
    with pytest.raises(InputError, match=r"merge.* to add up each set"):
        analyse(Dataset(mixed, counts), Settings(design=crossed))
    merged = analyse(Dataset(mixed, counts), Settings(design=crossed, related_samples="merge"))
    assert merged.record.merged["s0"] == ["s0", "s1", "s2", "s3"] and len(merged.counts.samples) == 12
    assert len(calls(merged)) <= 2
    with pytest.raises(InputError, match=r"false calls\. You can compare 'condition' in an analysis of its own"):
        analyse(Dataset(mixed, counts), Settings(design=f"{crossed} + tissue", related_samples="merge"))
