"""The methods paragraph of a run, and the papers that it draws on."""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from pydantic import BaseModel

from dtu_engine.catalog.bins import BINS
from dtu_engine.catalog.entries import FEATURE_NOUNS, FEATURE_PLURALS
from dtu_engine.catalog.filters import FILTERS
from dtu_engine.catalog.methods import METHODS
from dtu_engine.errors import counted, in_words
from dtu_engine.result import RunRecord
from dtu_engine.thresholds import CALL_LEVEL
from dtu_engine.views.structures import NMD_DISTANCE

if TYPE_CHECKING:
    from dtu_engine.switches.table import Switches

_HYPOTHESIS_WEIGHTS = "Ignatiadis et al. (2016), Nature Methods 13:577"
_FALSE_DISCOVERY = "Benjamini and Hochberg (1995), Journal of the Royal Statistical Society B 57:289"
_TWO_STAGE = "Van den Berge et al. (2017), Genome Biology 18:151"
_SIZE_FACTORS = "Anders and Huber (2010), Genome Biology 11:R106"
_STRINGTIE = "Pertea et al. (2015), Nature Biotechnology 33:290"
_HMMER = "Eddy (2011), PLoS Computational Biology 7:e1002195"

_OTHER_Q_VALUES = {
    "suppa": "are p-values adjusted within each gene only, and are no false discovery rate",
    "noiseq": "are one minus NOISeq's probability, and are no false discovery rate",
    "samseq": "estimate the false discovery rate from permutations",
    **dict.fromkeys(("lsv", "bayseq", "ebseq", "shrinkseq"), "are a Bayesian false discovery rate"),
}
"""What q-values are, in the methods that do not adjust p-values as Benjamini and Hochberg do."""
_OF_ISOFORM_GROUPS = {"cds": "coding sequence", "tss": "start site", "polya": "poly(A) site"}
"""What the bins that add up isoforms stand for."""

_Cite = Callable[[str], str]


class MethodsText(BaseModel):
    paragraph: str
    references: list[str]
    """Numbered from 1 in the paragraph."""


def describe_methods(
    record: RunRecord,
    q: float = CALL_LEVEL,
    effect: float = 0,
    normalised: bool = True,
    features_tested: bool = True,
    switches: "Switches | None" = None,
) -> MethodsText:
    """`q` and `effect` are the thresholds for a hit, and `normalised` whether size factors could be estimated."""
    numbers: dict[str, int] = {}

    def cite(paper: str) -> str:
        return f" [{numbers.setdefault(paper, len(numbers) + 1)}]" if paper else ""

    sentences = [_samples(record), _source(record), *_preparation(record, cite)]
    sentences += _test(record, q, effect, features_tested, cite)
    if METHODS[record.settings.method].of_usage:
        sentences.append(_usage(record))
    if switches is not None:
        sentences += _switches(record, switches, cite)
    if normalised:
        sentences.append(f"Plotted counts were normalised by the median of ratios{cite(_SIZE_FACTORS)}.")
    return MethodsText(paragraph=" ".join(sentences), references=list(numbers))


def _preparation(record: RunRecord, cite: _Cite) -> list[str]:
    settings, sentences = record.settings, []
    analysed = {sample["sample"] for sample in record.samples}
    reports = [report for report in record.imported.samples if report.sample in analysed]
    if any(report.cells > 1 for report in reports):
        cells = sum(report.cells for report in reports)
        sentences.append(f"The counts of {cells:,} single cells were added up by donor, as pseudobulk samples.")
    if lanes := [report.lanes for report in reports if report.lanes > 1]:
        sentences.append(f"For {counted(len(lanes), 'sample')}, lanes or runs were added up ({sum(lanes):,} in all).")
    if novel := record.imported.novel_isoforms:
        paper = cite(_STRINGTIE)
        sentences.append(f"The gene models gained {novel:,} isoforms from StringTie{paper} and from novel junctions.")
    if record.quality and record.quality.corrected:
        faults, source = in_words(record.quality.corrected), record.quality.source
        sentences.append(f"Counts were corrected for each sample's {faults}, as estimated from the {source}.")
    if settings.filter and settings.filter != "none":
        rule, threshold = FILTERS[settings.filter], settings.filter_threshold or 0
        paper = cite(rule.citation)
        if settings.filter == "isoform":
            sentences.append(
                f"Isoforms under {100 * threshold:g}% of their gene in every sample were removed first{paper}."
            )
        else:
            dropped = rule.reason.format(threshold).removeprefix("filtered: ")
            sentences.append(f"Features were removed first by the filter '{rule.label}' ({dropped}){paper}.")
    return sentences


def _test(record: RunRecord, q: float, effect: float, features_tested: bool, cite: _Cite) -> list[str]:
    settings, method, kind = record.settings, METHODS[record.settings.method], record.feature_kind
    contrasts = in_words([f"'{contrast.name}'" for contrast in record.contrasts])
    if not any(contrast.genes_tested for contrast in record.contrasts):
        return [f"No gene could be tested, so the changes given for {contrasts} are descriptive."]
    noun = _OF_ISOFORM_GROUPS.get(settings.bins or "", FEATURE_NOUNS[kind])
    question = {"usage": f"{noun} usage", "splicing": "splicing", "expression": f"{noun} expression"}[method.question]
    if method.citation:
        how = f"DTU Explorer's reimplementation of {method.label}{cite(method.citation)}, not the original software"
    else:
        how = f"DTU Explorer's own {method.label} test"
    if settings.min_delta:
        how += f", against a change in PSI of {settings.min_delta:g}"
    has_bootstraps = settings.bootstraps > 1 if record.imported.has_alignments else record.imported.has_bootstraps
    if method.divides_counts and has_bootstraps and kind == "transcript":
        how += ", on counts divided by their overdispersion between bootstrap or Gibbs samples"
    size = f" and an absolute {'change in usage' if method.of_usage else 'log2 fold change'} of {effect:g} or more"
    meaning = _OTHER_Q_VALUES.get(settings.method) or f"estimate the false discovery rate{cite(_FALSE_DISCOVERY)}"
    sentences = [
        f"Differential {question} was tested with {how}, under the design {record.formula or settings.design}, "
        f"for {contrasts}.",
        *_replication(record),
        f"Genes were called in each comparison at a q-value of {q:g} or less{size if effect else ''}, where q-values "
        f"{meaning}.",
    ]
    if settings.method == "adaptive":
        sentences.append(f"They weight each gene by its chance of a call{cite(_HYPOTHESIS_WEIGHTS)}.")
    if method.question == "usage" and features_tested:
        nouns = f"{noun}s" if settings.bins in _OF_ISOFORM_GROUPS else FEATURE_PLURALS[kind]
        sentences.append(f"The {nouns} of called genes were confirmed by two-stage testing{cite(_TWO_STAGE)}.")
    return sentences


def _usage(record: RunRecord) -> str:
    kind = record.feature_kind
    noun, whole = _OF_ISOFORM_GROUPS.get(record.settings.bins or "", FEATURE_NOUNS[kind]), "gene"
    if kind == "module":
        whole = "module"
    elif kind == "junction" and not record.imported.has_annotation:
        whole = "gene or cluster"
    meaning = "an event's inclusion level (PSI)" if kind == "event" else f"each {noun}'s share of its {whole}'s counts"
    return f"Usage is {meaning}; its change is the difference of group means, adjusted for the design."


def _switches(record: RunRecord, switches: "Switches", cite: _Cite) -> list[str]:
    if record.feature_kind in ("transcript", "class", "unknown"):
        compared = "the isoform that gained most usage was compared with the one that lost most"
    else:
        compared = "the two forms of each change were compared within one annotated isoform"
    sentences = [
        f"In called genes, {compared}; a stop codon over {NMD_DISTANCE} bases before the last junction was taken to "
        "cause nonsense-mediated decay."
    ]
    if switches.genome:
        sentences.append(f"Reading frames that the annotation lacks were predicted from {switches.genome}.")
    if switches.searched:
        sentences.append(
            f"Protein domains were found by searching {in_words(switches.searched)} with HMMER{cite(_HMMER)}, at each "
            "family's gathering threshold or, without one, an E-value of 1e-5."
        )
    if read := [name for name in switches.domain_files if name not in switches.searched]:
        sentences.append(f"Protein features were taken from {in_words(read)}.")
    return sentences


def _samples(record: RunRecord) -> str:
    sizes = Counter(", ".join(sample[name] for name in record.group_columns) for sample in record.samples)
    groups = f" ({in_words([f'{sizes[group]} {group}' for group in record.groups])})" if record.group_columns else ""
    steps = [f"excluding {in_words(record.settings.exclude)}"] if record.settings.exclude else []
    if record.merged:
        steps.append(f"adding up the related samples of {in_words([*record.merged])}")
    explained = {*record.settings.exclude, *(name for own in record.merged.values() for name in own)}
    if copies := [row["sample"] for row in record.other_samples if row["sample"] not in explained]:
        steps.append(f"dropping copies of other samples ({in_words(copies)})")
    after, version = f", after {in_words(steps)}" if steps else "", record.versions.get("dtu-explorer", "")
    return f"{len(record.samples)} samples{groups} were analysed with DTU Explorer {version}{after}."


def _replication(record: RunRecord) -> list[str]:
    how = {
        "between donors": f"between the levels of '{record.donor_column}', each of which gave one value: its samples' "
        "counts together, adjusted for what varies within it",
        "between sets": f"between the levels of '{record.donor_column}', each of which gave one value, within donors",
        "within donors": f"within the levels of '{record.donor_column}', each of which had a fixed effect",
    }
    sentences = []
    for replication, words in how.items():
        own = [f"'{each.name}' (n = {each.units})" for each in record.contrasts if each.replication == replication]
        sentences += [f"For {in_words(own)}, changes were judged against the variation {words}."] if own else []
    return sentences


def _source(record: RunRecord) -> str:
    imported, bins, nouns = record.imported, record.settings.bins, FEATURE_PLURALS[record.feature_kind]
    grouped = f" and added up by {_OF_ISOFORM_GROUPS[bins]}" if bins in _OF_ISOFORM_GROUPS else ""
    if bins and imported.has_alignments:
        rounds = f", with {record.settings.bootstraps} bootstrap rounds" if record.settings.bootstraps else ""
        is_estimate = grouped or BINS[bins].kind == "transcript"
        how = "Isoform abundances were estimated" if is_estimate else f"Reads in {nouns} were counted"
        return f"{how} from the alignments{grouped} (bins: {bins}){rounds}."
    scaling = f"; scaling: {imported.scaling.rstrip('.')}" if imported.scaling else ""
    source = f"Counts were imported (format: {imported.format}{scaling})"
    if bins is None:
        return f"{source}."
    using = " with the annotation" if imported.has_annotation else ""
    return f"{source}{grouped or f', and {nouns} were derived from them{using}'} (bins: {bins})."
