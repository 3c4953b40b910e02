"""The statistical methods. A new one is one file in `dtu_engine.methods` and one entry in `METHODS`.

A method is `test(counts: Counts, design: Design, settings: Settings, runtime: Runtime) -> list[Tests]`, with one
`Tests` for each of `design.contrasts`. The pipeline filters before it, and adds effect sizes and q-values after it.
"""

from dataclasses import dataclass, replace
from typing import Literal

from dtu_engine.catalog.entries import Catalog, Entry, FeatureKind

Question = Literal["usage", "splicing", "expression"]

QUESTIONS: dict[Question, str] = {
    "usage": "Which genes change their isoform or exon usage?",
    "splicing": "Which splicing events change?",
    "expression": "Which genes or transcripts change their level?",
}


@dataclass(frozen=True)
class Method(Entry):
    question: Question = "usage"
    citation: str = ""
    """The paper that this reimplements; empty for our own method."""
    kinds: tuple[FeatureKind, ...] = ("exon", "transcript", "junction", "exon-junction", "class", "module", "unknown")
    """The features that it can test. From alignments, the first is counted unless other bins are chosen."""
    designs: Literal["any", "paired", "groups"] = "any"
    """`groups` compares two groups with no covariate; `paired` also allows one factor that pairs the samples."""
    min_delta: float | None = None
    """The default of that setting, for a method that tests whether a change exceeds a cut-off."""
    bins: str | None = None
    """The only bins that it can test, if it is that particular."""
    needs_bootstraps: bool = False
    needs_annotation: bool = False
    keeps_totals: bool = False
    """Whether filtered features stay in the denominator of usage, which the method gets as the layer `total`."""
    divides_counts: bool = False
    """Whether it tests counts over their bootstrap overdispersion, which the filter `expr` then judges too."""

    @property
    def of_expression(self) -> bool:
        """Whether it tests the level of a gene or transcript."""
        return self.question == "expression"

    @property
    def of_usage(self) -> bool:
        """Whether it tests shares: of isoforms, bins or the forms of an event."""
        return not self.of_expression


DEFAULT_METHOD = "adaptive"
RECOMMENDED_METHODS = {
    DEFAULT_METHOD: "For isoform usage, exon usage and splicing",
    "deseq2": "For the level of genes or transcripts",
}
"""The other methods are there to compare with, and to repeat published analyses."""

_LEVEL_KINDS: tuple[FeatureKind, ...] = ("gene", "transcript", "exon", "junction", "exon-junction", "class", "unknown")
_DESEQ2 = "Love, Huber and Anders (2014), Genome Biology 15:550"
_QUASI_LIKELIHOOD = "Lund et al. (2012), Statistical Applications in Genetics and Molecular Biology 11:8"
_DIVIDED_COUNTS = "Baldoni et al. (2025), Nucleic Acids Research 53:gkaf1305"
_VOOM = "Law, Chen, Shi and Smyth (2014), Genome Biology 15:R29"
_SLEUTH = "Pimentel et al. (2017), Nature Methods 14:687"


def _expression(function: str, label: str, summary: str, citation: str) -> Method:
    return Method(f"dtu_engine.methods.{function}", label, summary, "expression", citation, _LEVEL_KINDS)


def _of_two_groups(name: str, label: str, summary: str, citation: str) -> Method:
    return replace(_expression(f"{name}:test", label, summary, citation), designs="groups")


def _with_bootstraps(method: Method) -> Method:
    return replace(method, kinds=("transcript",), needs_bootstraps=True)


METHODS: dict[str, Method] = Catalog(lambda name: Method("", name, "")) | {
    "adaptive": Method(
        "dtu_engine.methods.adaptive:test",
        "Adaptive",
        "Learns how noise depends on usage and depth, so that its FDR holds. Any features, any design.",
        kinds=("transcript", "exon", "junction", "exon-junction", "class", "event", "module", "unknown"),
        keeps_totals=True,
    ),
    "dexseq": Method(
        "dtu_engine.methods.dexseq:test",
        "DEXSeq",
        "Negative-binomial test of each feature against the rest of its gene. Sensitive, but overshoots its FDR.",
        citation="Anders, Reyes and Huber (2012), Genome Research 22:2008",
    ),
    "limma": Method(
        "dtu_engine.methods.limma:test",
        "limma diffSplice (F)",
        "voom and diffSplice, with the F-test over each gene's features.",
        citation=_DIVIDED_COUNTS,
        divides_counts=True,
    ),
    "limma-simes": Method(
        "dtu_engine.methods.limma:test_simes",
        "limma diffSplice (Simes)",
        "voom and diffSplice, with Simes' rule over each gene's features.",
        citation=_DIVIDED_COUNTS,
        divides_counts=True,
    ),
    "edger": Method(
        "dtu_engine.methods.edger:test",
        "edgeR diffSplice",
        "Quasi-likelihood test of whether a gene's features share one fold change.",
        citation=_DIVIDED_COUNTS,
        divides_counts=True,
    ),
    "junctionseq": Method(
        "dtu_engine.methods.dexseq:test_junctionseq",
        "JunctionSeq",
        "DEXSeq's test on exons and junctions together, each with its own dispersion trend.",
        citation="Hartley and Mullikin (2016), Nucleic Acids Research 44:e127",
        kinds=("exon-junction",),
    ),
    "jsd": Method(
        "dtu_engine.methods.jsd:test",
        "Jensen-Shannon (cuffdiff)",
        "The distance between the two groups' mixes of isoforms, or of cds or tss bins. Overshoots its FDR.",
        citation="Trapnell et al. (2013), Nature Biotechnology 31:46",
        kinds=("transcript", "class", "unknown"),
        designs="groups",
    ),
    "rmats": Method(
        "dtu_engine.methods.rmats:test",
        "rMATS",
        "Likelihood-ratio test that an event's PSI changes by more than a cut-off. Two groups, paired or not.",
        question="splicing",
        citation="Shen et al. (2014), PNAS 111:E5593",
        kinds=("event",),
        designs="paired",
        min_delta=0.0001,
    ),
    "suppa": Method(
        "dtu_engine.methods.suppa:test",
        "SUPPA",
        "An event's change in PSI against the differences between replicates at similar abundance.",
        question="splicing",
        citation="Trincado et al. (2018), Genome Biology 19:40",
        kinds=("event",),
        designs="groups",
    ),
    "lsv": Method(
        "dtu_engine.methods.lsv:test",
        "Local splicing variations (MAJIQ)",
        "The probability that a junction's share of its splice site changes by more than a cut-off.",
        question="splicing",
        citation="Vaquero-Garcia et al. (2016), eLife 5:e11752",
        kinds=("junction",),
        designs="groups",
        min_delta=0.2,
    ),
    "diffsplice": Method(
        "dtu_engine.methods.diffsplice:test",
        "DiffSplice",
        "Permutation test of the distance between two groups' mixes of paths through a splicing module.",
        question="splicing",
        citation="Hu et al. (2013), Nucleic Acids Research 41:e39",
        kinds=("module",),
        designs="groups",
    ),
    "dsplicetype": Method(
        "dtu_engine.methods.dsplicetype:test",
        "dSpliceType",
        "Whether the ratio of two groups' coverage steps up or down on an event's alternative part.",
        question="splicing",
        citation="Zhu, Deng and Zhu (2014), Proceedings of ISBRA, LNCS 8492:322",
        kinds=("event",),
        designs="groups",
        bins="event-flanks",
    ),
    "deseq2": _expression(
        "deseq2:test",
        "DESeq2",
        "Negative-binomial Wald test that handles outliers and low counts. The first choice for expression.",
        _DESEQ2,
    ),
    "deseq2-lrt": _expression("deseq2:test_lrt", "DESeq2 (LRT)", "DESeq2 with the likelihood-ratio test.", _DESEQ2),
    "edger-ql": _expression(
        "edger_expression:test_ql",
        "edgeR (quasi-likelihood)",
        "Negative-binomial F-test that allows for the error of each dispersion.",
        _QUASI_LIKELIHOOD,
    ),
    "edger-lrt": _expression(
        "edger_expression:test_lrt",
        "edgeR (LRT)",
        "Negative-binomial likelihood-ratio test with shrunken dispersions.",
        "McCarthy, Chen and Smyth (2012), Nucleic Acids Research 40:4288",
    ),
    "edger-exact": replace(
        _expression(
            "edger_expression:test_exact",
            "edgeR (exact)",
            "Exact negative-binomial test of two groups, with no covariates.",
            "Robinson and Smyth (2008), Biostatistics 9:321",
        ),
        designs="groups",
    ),
    "voom": _expression(
        "limma_expression:test_voom", "limma voom", "Moderated t-test of log counts with precision weights.", _VOOM
    ),
    "limma-trend": _expression(
        "limma_trend:test", "limma trend", "Moderated t-test of log counts with a variance trend.", _VOOM
    ),
    "vst-limma": _expression(
        "limma_expression:test_vst",
        "limma on stabilised counts",
        "Moderated t-test after DESeq's variance-stabilising transformation.",
        "Soneson and Delorenzi (2013), BMC Bioinformatics 14:91",
    ),
    "deseq1": _of_two_groups(
        "deseq1",
        "DESeq (2010)",
        "Exact test at the larger of a gene's own and its fitted dispersion.",
        "Anders and Huber (2010), Genome Biology 11:R106",
    ),
    "nbpseq": _of_two_groups(
        "nbpseq",
        "NBPSeq",
        "Exact test of thinned counts, with one dispersion for each mean.",
        "Di et al. (2011), Statistical Applications in Genetics and Molecular Biology 10:24",
    ),
    "tspm": _of_two_groups(
        "tspm",
        "TSPM",
        "Poisson test, or quasi-likelihood test for genes that prove overdispersed.",
        "Auer and Doerge (2011), Statistical Applications in Genetics and Molecular Biology 10:26",
    ),
    "bayseq": _of_two_groups(
        "bayseq",
        "baySeq",
        "Posterior probability of a change, with the other genes as the prior.",
        "Hardcastle and Kelly (2010), BMC Bioinformatics 11:422",
    ),
    "ebseq": _of_two_groups(
        "ebseq",
        "EBSeq",
        "Posterior probability of a change, with a fitted beta prior.",
        "Leng et al. (2013), Bioinformatics 29:1035",
    ),
    "noiseq": _of_two_groups(
        "noiseq",
        "NOISeq",
        "A gene's change against the changes between replicates. It has no error rate.",
        "Tarazona et al. (2011), Genome Research 21:2213",
    ),
    "samseq": _of_two_groups(
        "samseq",
        "SAMseq",
        "Wilcoxon test of resampled counts, with a permutation FDR. Needs five replicates.",
        "Li and Tibshirani (2013), Statistical Methods in Medical Research 22:519",
    ),
    "shrinkseq": _of_two_groups(
        "shrinkseq",
        "ShrinkSeq",
        "Zero-inflated Bayesian model that shrinks dispersions and fold changes.",
        "van de Wiel et al. (2013), Biostatistics 14:113",
    ),
    "sleuth": _with_bootstraps(
        _expression(
            "sleuth:test", "sleuth", "Wald test of transcripts that takes technical noise from bootstraps.", _SLEUTH
        )
    ),
    "sleuth-lrt": _with_bootstraps(
        _expression("sleuth:test_lrt", "sleuth (LRT)", "sleuth with the likelihood-ratio test.", _SLEUTH)
    ),
}
