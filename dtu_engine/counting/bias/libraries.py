"""What a study's alignments show about its libraries, and the estimates and bins that allow for it."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from dtu_engine.compute.runtime import Runtime
from dtu_engine.counting import quality
from dtu_engine.counting.abundance import Mixture
from dtu_engine.counting.alignments import Alignments
from dtu_engine.counting.bias.curve import TERMS, Curve, terms
from dtu_engine.counting.bias.decay import Decay, Windows, learn_decay
from dtu_engine.counting.bias.unspliced import Introns, could_be_unspliced
from dtu_engine.counting.compatibility import classify
from dtu_engine.counting.evidence import Bias, Rows, gather_evidence
from dtu_engine.counting.overlap import count_junctions
from dtu_engine.counting.paths import PathTable
from dtu_engine.counting.segments import GeneModels
from dtu_engine.quality_report import DEGRADED, DISTANCES, UNSPLICED, LibraryQuality, SampleQuality

AMBIGUOUS_SHARE, _MULTIMAPPED_SHARE = 0.25, 0.03
SMALLEST_UNSPLICED = 0.01
"""If no sample has this share of its fragments from pre-mRNA, none is taken out."""


class Library(NamedTuple):
    """One sample, with coverage taken as even."""

    reads: np.ndarray
    lengths: np.ndarray
    unspliced: np.ndarray
    """Each locus's fragments per base from pre-mRNA."""
    unspliced_ratio: float
    unspliced_share: float
    unfitted_share: float
    """Of the uniquely mapped fragments in exons, those that fit no isoform."""
    long_reads: bool
    multimapped: np.ndarray
    """For each gene, the multimapped fragments that fit it."""
    shared: np.ndarray
    """Those of them that fit another gene too."""


@dataclass(frozen=True, eq=False)
class Libraries:
    models: GeneModels
    samples: list[Library]
    decay: Decay | None

    @property
    def curves(self) -> np.ndarray:
        return self.decay.used if self.decay else np.zeros((len(self.samples), TERMS))

    @property
    def has_unspliced(self) -> bool:
        return any(library.unspliced_share >= SMALLEST_UNSPLICED for library in self.samples)

    @cached_property
    def usage(self) -> np.ndarray:
        """Each transcript's share of its gene in all samples together, with coverage taken as even."""
        molecules, gene = np.sum([one.reads / one.lengths for one in self.samples], axis=0), self.models.transcript_gene
        # Rounded, since the EM would magnify the last bits, which depend on the order of the samples.
        return (molecules / (np.bincount(gene, molecules) + 1e-300)[gene]).round(6)

    def bias(self, sample: int) -> Bias | None:
        """None where there is nothing to allow for."""
        library = self.samples[sample]
        if library.long_reads or not (self.curves.any() or self.has_unspliced):
            return None
        locus = self.models.annotation.locus_index
        fragility = self.decay.fragility[locus] if self.decay else np.ones(len(locus))
        return Bias(Curve(self.curves[sample], fragility), library.unspliced * self.has_unspliced)

    @property
    def biased(self) -> bool:
        return any(self.bias(sample) is not None for sample in range(len(self.samples)))

    def report(self, names: tuple[str, ...], corrected: bool) -> LibraryQuality:
        samples = [
            SampleQuality(
                sample=name,
                unspliced=None if library.long_reads else round(library.unspliced_share, 4),
                unfitted=round(library.unfitted_share, 4),
            )
            for name, library in zip(names, self.samples, strict=True)
        ]
        if self.decay:
            logs = self.decay.measured @ terms(np.array(DISTANCES), np.array(DISTANCES[-1])).T
            samples = [sample.with_curve(own) for sample, own in zip(samples, logs.tolist(), strict=True)]
        faults = {DEGRADED: self.curves.any(), UNSPLICED: self.has_unspliced} if corrected and self.biased else {}
        return LibraryQuality(source="alignments", samples=samples, corrected=[name for name in faults if faults[name]])

    def ambiguous_genes(self) -> frozenset[str]:
        """Genes with so many reads that other genes fit too that their usage may follow those genes' levels."""
        reads = np.bincount(self.models.transcript_gene, sum(library.reads for library in self.samples))
        shared = sum(library.shared for library in self.samples)
        return frozenset(self.models.genes["gene_id"][shared > AMBIGUOUS_SHARE * reads].tolist())

    def evened(self, alignments: Alignments, molecules: np.ndarray, runtime: Runtime) -> Alignments:
        """Weigh fragments as if all samples had the study's mean curve, and as little pre-mRNA as the cleanest.

        `molecules` is transcripts by samples: the corrected fragments per effective base.
        """
        lowest = min(library.unspliced_ratio for library in self.samples)

        def recipe(sample: int) -> partial[PathTable] | None:
            if (bias := self.bias(sample)) is None:
                return None
            ratio, strand = self.samples[sample].unspliced_ratio, alignments.reports[sample].strand or "none"
            kept = lowest / ratio if ratio and self.has_unspliced else 1.0
            goal = replace(bias.curve, coefficients=self.curves.mean(axis=0))
            return partial(_reweighted, self.models, strand, molecules[:, sample], bias, goal, kept)

        return alignments.altered([recipe(sample) for sample in range(len(self.samples))], runtime)


_latest: WeakKeyDictionary[Alignments, Libraries] = WeakKeyDictionary()


def survey_libraries(alignments: Alignments, models: GeneModels, runtime: Runtime) -> Libraries:
    """The estimates and the quality report both start here, so the answer is kept with the alignments."""
    latest = _latest.get(alignments)
    if latest is None or latest.models is not models:
        latest = _latest[alignments] = _survey(alignments, models, runtime)
    return latest


def _survey(alignments: Alignments, models: GeneModels, runtime: Runtime) -> Libraries:
    introns, numbers = Introns.of(models), range(len(alignments.samples))

    def describe(sample: int) -> Library:
        table, report = alignments.table(sample), alignments.reports[sample]
        strand, long_reads = report.strand or "none", quality.is_long(table)
        evidence, classes = gather_evidence(table, strand, models), classify(table, strand, models)
        reads = Mixture.arrange(evidence).estimate(evidence.fragments)
        density, ratio = introns.density(table, strand, reads / evidence.lengths * (not long_reads))
        exonic = report.reads[quality.ASSIGNED] + report.reads[quality.AMBIGUOUS]
        unfitted = max(1 - classes.fragments @ (classes.transcripts.sizes > 0) / max(exonic, 1), 0)
        genes = classes.tied.relabel(models.transcript_gene).distinct()
        tied, shared = (
            np.bincount(genes.items, (table.tie_fragments * (genes.sizes > others))[genes.owners], len(models.genes))
            for others in (0, 1)
        )
        share = introns.share(density, reads.sum())
        return Library(reads, evidence.lengths, density, ratio, share, float(unfitted), long_reads, tied, shared)

    samples = runtime.stage(0, 0.8, "").map(describe, numbers)
    reads = sum(library.reads for library in samples) / len(samples)
    molecules = sum(library.reads / library.lengths for library in samples)
    # Depth leaves out multimapped reads, so it has holes where a gene has them.
    multimapped = sum(library.multimapped for library in samples) / len(samples)
    whole = multimapped <= _MULTIMAPPED_SHARE * np.bincount(models.transcript_gene, reads)
    windows = Windows.choose(models, reads * whole[models.transcript_gene], np.asarray(molecules))
    seen = runtime.stage(0.8, 1, "").map(
        lambda i: windows.fragments(alignments.table(i), samples[i].unspliced), numbers
    )
    return Libraries(models, samples, learn_decay(windows, np.column_stack(seen), models.loci.rows))


def _reweighted(
    models: GeneModels, strand: str, molecules: np.ndarray, bias: Bias, goal: Curve, kept: float, table: PathTable
) -> PathTable:
    """Each fragment counts as the rate at its place under the `goal`, with the share `kept` of the pre-mRNA, over the
    rate there in this sample."""
    rows = Rows.by_segment(table, strand, models)

    def rates(curve: Curve, unspliced: float) -> np.ndarray:
        found = rows.weigh(table, models, Bias(curve, bias.unspliced * unspliced))
        spliced = np.add.reduceat(molecules[found.classes.items] * found.weights, found.classes.offsets[:-1])
        return spliced + found.background + 1e-12

    weights = np.append(rates(goal, kept) / rates(bias.curve, 1), 1)[rows.path_row]
    # Fragments that fit no isoform are pre-mRNA if they can be, and otherwise follow the spliced ones beside them.
    unfitted, unspliced = rows.path_row < 0, could_be_unspliced(table, models)
    start = table.cores[table.mates[:, 0] >> 1, 0]
    guides = table.fragments * ~(unfitted | unspliced)
    beside = (np.bincount(start, guides * weights) + 1e-9) / (np.bincount(start, guides) + 1e-9)
    weights[unfitted] = np.where(unspliced, kept, beside[start])[unfitted]
    table = replace(table, fragments=table.fragments * weights)
    return replace(table, junction_fragments=count_junctions(table))
