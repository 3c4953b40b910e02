"""A whole simulated study: `simulate` draws it, and `Simulation.write` saves files that `dtu run` reads."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.runtime import SERIAL, Runtime
from dtu_engine.counts import Counts
from dtu_engine.dataset import Dataset
from dtu_engine.errors import InputError, Note, listing
from dtu_engine.import_report import ImportReport
from dtu_engine.io.tsv import write_tsv
from dtu_engine.readers.ids import match_ids
from dtu_engine.simulation import expression, truth
from dtu_engine.simulation.expression import Profile
from dtu_engine.simulation.faults import draw_damage
from dtu_engine.simulation.fragments import effective_lengths
from dtu_engine.simulation.genes import generate_annotation
from dtu_engine.simulation.organisms import ORGANISMS
from dtu_engine.simulation.scenario import MAX_CELLS, Scenario, SimulationRecord, check_sources

RECORD_FILE = "simulation.json"

_PAPER_SWITCHES = 1000
_PAPER_MIN_COUNT = 500


@dataclass(frozen=True, eq=False)
class Simulation:
    scenario: Scenario
    samples: pd.DataFrame
    """The sheet, indexed by sample name."""
    counts: Counts
    """The fragments that each transcript really gave, background aside; with faults, those that sound RNA would."""
    truth: pd.DataFrame
    """A row per gene, with `truth.TRUTH_COLUMNS`."""
    transcripts: pd.DataFrame | None = None
    """The truth for each row of `counts`."""
    full_annotation: Annotation | None = None
    """The missing transcripts too. Unless switches were planted, it has the rows of `counts`."""
    genome: Path | None = None
    notes: tuple[Note, ...] = ()

    @property
    def listed(self) -> np.ndarray:
        """The mask of the features that are not missing from the annotation."""
        if self.transcripts is None:
            return np.ones(len(self.counts.values), bool)
        return (self.transcripts["annotated"] == "yes").to_numpy()

    @property
    def annotation(self) -> Annotation | None:
        """The gene models as the analyst gets them."""
        if self.full_annotation is None:
            return None
        missing = self.counts.features["feature_id"][~self.listed]
        return self.full_annotation.without(set(missing))

    @property
    def record(self) -> SimulationRecord:
        return SimulationRecord(
            scenario=self.scenario,
            genes=len(self.truth),
            features=len(self.counts.values),
            samples=len(self.samples),
            true_genes=int(self.truth["status"].sum()),
            design=expression.formula_for(self.samples),
            notes=list(self.notes),
        )

    def write(self, folder: Path, runtime: Runtime = SERIAL) -> None:
        """Write samples.tsv, the truth, the annotation, and counts.tsv or a BAM file per sample."""
        from dtu_engine.annotation.write import write_gtf

        folder.mkdir(parents=True, exist_ok=True)
        (folder / RECORD_FILE).write_text(self.record.model_dump_json(indent=2) + "\n", "utf-8")
        sheet = self.samples.reset_index()
        if self.scenario.output == "counts":
            write_tsv(_count_table(self.counts.select(self.listed)), folder / "counts.tsv")
        else:
            sheet["path"] = [path.name for path in self.write_reads(folder, runtime).values()]
            write_tsv(_count_table(self.counts), folder / "true-counts.tsv")
        write_tsv(self.truth, folder / "truth.tsv")
        if self.transcripts is not None:
            write_tsv(self.transcripts, folder / "truth-transcripts.tsv")
        if (annotation := self.annotation) is not None:
            write_gtf(annotation, folder / "annotation.gtf")
        write_tsv(sheet, folder / "samples.tsv")  # Last, so that an interrupted simulation cannot be analysed.

    def write_reads(self, folder: Path, runtime: Runtime = SERIAL, only: list[str] | None = None) -> dict[str, Path]:
        """Write SAMPLE.bam for every sample, or for `only` some, and return the files by sample."""
        from dtu_engine.simulation.reads import build_templates, check_room, write_bam, write_fastq

        if self.full_annotation is None:
            raise InputError("Reads need gene models. Give an annotation, or simulate counts.")
        folder.mkdir(parents=True, exist_ok=True)
        files = {sample: folder / f"{sample}.bam" for sample in only or self.counts.samples}
        check_room(folder, self.counts.select_samples(list(files)).values.sum(), self.scenario, self.genome is not None)
        templates = build_templates(self.full_annotation, self.scenario, self.genome)
        seeds = random_stream(self.scenario, "reads").integers(2**62, size=len(self.samples)).tolist()
        damage = draw_damage(self.scenario, self.full_annotation, self.samples, random_stream(self.scenario, "damage"))

        def write(sample: str) -> None:
            column = self.counts.samples.index(sample)
            counts = self.counts.values[:, column]
            write_bam(files[sample], templates, counts, damage[column], self.scenario, seeds[column])

        runtime.map(write, list(files), "Writing reads")
        if self.scenario.output == "fastq":
            for path in files.values():
                write_fastq(path, self.scenario.mates == 1)
        return files

    def count_dataset(self) -> Dataset:
        """The true counts as a dataset, without a trip through files."""
        counts = self.counts.select(self.listed)
        report = ImportReport(
            format="simulated counts",
            feature_kind=counts.kind,
            features=len(counts.values),
            genes=len(counts.gene_sizes),
            has_annotation=self.full_annotation is not None,
        )
        return Dataset(self.samples, counts, annotation=self.annotation, report=report)


def random_stream(scenario: Scenario, purpose: str) -> np.random.Generator:
    """Each purpose has its own stream, so that an option such as `missing_transcripts` leaves all else as it was."""
    return np.random.default_rng([scenario.seed, *purpose.encode()])


def simulate(
    scenario: Scenario, annotation: Annotation | None = None, observed: Counts | None = None, genome: Path | None = None
) -> Simulation:
    """Draw a study from the given gene models and the mean of `observed` counts; what is not given is generated."""
    check_sources(scenario, has_samples=False, has_models=annotation is not None, has_genome=genome is not None)
    if scenario.level == "gene":
        annotation, (features, profile, notes) = None, _gene_profile(scenario, annotation, observed)
    elif annotation is None and observed is not None:
        features, profile, notes = _profile_without_models(scenario, observed)
    else:
        annotation = _gene_models(scenario, annotation)
        features, profile, notes = _transcript_profile(scenario, annotation, observed)
    sheet = expression.sample_sheet(scenario)
    if len(features) * len(sheet) > MAX_CELLS:
        raise InputError(
            f"{len(features):,} features in {len(sheet):,} samples pass the limit of {MAX_CELLS:,} counts. "
            "Simulate fewer genes or samples."
        )
    profile = _at_depth(profile, scenario)
    folds = expression.choose_fold_changes(profile, scenario, random_stream(scenario, "levels"))
    switched = np.zeros(len(folds), bool) if scenario.level == "gene" else _switches(profile, scenario)
    values = expression.draw_counts(profile, switched, folds, scenario, random_stream(scenario, "counts"))
    counts = Counts(features, tuple(sheet.index), values, scenario.level, shared_reads=False)
    if scenario.level == "gene":
        return Simulation(scenario, sheet, counts, truth.gene_truth(features, profile, folds != 1, folds), notes=notes)
    genes, transcripts = usage_truth(scenario, features, profile, annotation, switched, folds)
    return Simulation(scenario, sheet, counts, genes, transcripts, annotation, genome, notes)


def usage_truth(
    scenario: Scenario,
    features: pd.DataFrame,
    profile: Profile,
    annotation: Annotation | None,
    switched: np.ndarray,
    folds: np.ndarray,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The truth for genes and for transcripts. Swapped isoforms and all others go missing in the same proportion."""
    rng = random_stream(scenario, "missing")
    swapped = profile.swapped(profile.usage, switched) != profile.usage
    listed = np.ones(len(features), bool)
    for rows in (np.flatnonzero(swapped), np.flatnonzero(~swapped)):
        listed[rng.choice(rows, int(scenario.missing_transcripts * len(rows)), replace=False)] = False
    genes = truth.gene_truth(features, profile, switched, folds)
    strata = truth.isoform_strata(features, profile, annotation, listed)
    return genes.join(strata), truth.transcript_truth(features, profile, switched, listed)


def _count_table(counts: Counts) -> pd.DataFrame:
    values = counts.values if (counts.values % 1).any() else counts.values.astype(np.int64)
    return pd.concat([counts.features[["feature_id", "gene_id"]], pd.DataFrame(values, columns=counts.samples)], axis=1)


def _first_genes(gene_ids: pd.Series, scenario: Scenario) -> np.ndarray:
    return pd.factorize(gene_ids)[0] < (scenario.genes or len(gene_ids))


def _gene_models(scenario: Scenario, annotation: Annotation | None) -> Annotation:
    organism = ORGANISMS[scenario.organism]
    if annotation is None:
        return generate_annotation(organism, scenario.genes or organism.genes, scenario.seed)
    if scenario.protein_coding:
        table = annotation.transcripts
        has_coding_region = (table["cds_start"] >= 0).groupby(table["gene_id"]).transform("any")
        coding = (table["gene_biotype"] == "protein_coding") | ((table["gene_biotype"] == "") & has_coding_region)
        if not coding.any():
            raise InputError("The annotation marks no gene as protein coding. Simulate without protein_coding.")
        annotation = annotation.select(coding.to_numpy())
    return annotation.select(_first_genes(annotation.transcripts["gene_id"], scenario))


_Start = tuple[pd.DataFrame, Profile, tuple[Note, ...]]


def _transcript_profile(scenario: Scenario, annotation: Annotation, observed: Counts | None) -> _Start:
    names = {"transcript_id": "feature_id", "gene_id": "gene_id", "gene_name": "gene_name"}
    features = annotation.transcripts[[*names]].rename(columns=names)
    gene = pd.factorize(features["gene_id"])[0]
    lengths = effective_lengths(annotation.transcript_lengths, scenario.fragment_length)
    if scenario.long_reads:
        lengths = np.ones(len(lengths))
    if observed is None:
        rng = random_stream(scenario, "profile")
        return features, expression.generate_profile(ORGANISMS[scenario.organism], gene, lengths, rng), ()
    reads = observed.layers.get("reads", observed.values).mean(axis=1)
    match = match_ids(features["feature_id"], observed.features["feature_id"])
    counts = np.where(match.found, reads[match.index], 0)
    if not counts.any():
        raise InputError(
            f"The profile has no reads for any transcript of the annotation: it names "
            f"{listing(observed.features['feature_id'], 2)}, the annotation {listing(features['feature_id'], 2)}. "
            "Give transcript counts that were made with this annotation."
        )
    unknown = np.count_nonzero(~match.found)
    note = Note(text=f"{unknown:,} of {len(counts):,} transcripts are not in the profile and stay silent.")
    return features, Profile.from_counts(gene, counts, lengths), (note,) if unknown else ()


def _profile_without_models(scenario: Scenario, observed: Counts) -> _Start:
    if scenario.output != "counts":
        raise InputError("Reads need gene models. Give the annotation of the profile, or simulate counts.")
    observed = observed.select(_first_genes(observed.features["gene_id"], scenario))
    means = observed.values.mean(axis=1)
    features = observed.features.filter(["feature_id", "gene_id", "gene_name"])
    return features, Profile.from_counts(observed.gene_index, means, np.ones(len(means))), ()


def _gene_profile(scenario: Scenario, annotation: Annotation | None, observed: Counts | None) -> _Start:
    if observed is not None:
        ids = observed.gene_ids[: scenario.genes]
        means = observed.gene_totals.mean(axis=1)[: len(ids)]
        profile = Profile.from_counts(np.arange(len(ids)), means, np.ones(len(ids)))
    else:
        if annotation is not None:
            ids = _gene_models(scenario, annotation).transcripts["gene_id"].drop_duplicates(ignore_index=True)
        else:
            ids = pd.Series([f"SIMG{n + 1:05}" for n in range(scenario.genes or ORGANISMS[scenario.organism].genes)])
        profile = expression.generate_gene_profile(len(ids), random_stream(scenario, "profile"))
    return pd.DataFrame({"feature_id": ids, "gene_id": ids}), profile, ()


def _at_depth(profile: Profile, scenario: Scenario) -> Profile:
    if not profile.gene_counts.any():
        raise InputError("None of the genes is expressed. Simulate more genes, or give a profile with reads.")
    organism = ORGANISMS[scenario.organism]
    depth = scenario.depth or organism.depth * len(profile.gene_counts) / organism.genes
    scale = depth * (1 - scenario.background) / profile.gene_counts.sum()
    return replace(profile, gene_counts=profile.gene_counts * scale)


def _switches(profile: Profile, scenario: Scenario) -> np.ndarray:
    share = min(1, len(profile.gene_counts) / ORGANISMS[scenario.organism].genes)
    min_count = _PAPER_MIN_COUNT if scenario.min_count is None else scenario.min_count
    usual = max(1, round(_PAPER_SWITCHES * share))
    return expression.choose_switches(
        profile, scenario.dtu_genes, usual, min_count, random_stream(scenario, "switches")
    )
