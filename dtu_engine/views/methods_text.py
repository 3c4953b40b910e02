"""The methods paragraph of a run, and the papers that it draws on."""

from collections import Counter

from pydantic import BaseModel

from dtu_engine.catalog.bins import BINS
from dtu_engine.catalog.entries import FEATURE_NOUNS, FEATURE_PLURALS
from dtu_engine.catalog.filters import FILTERS
from dtu_engine.catalog.methods import METHODS
from dtu_engine.errors import in_words
from dtu_engine.result import RunRecord
from dtu_engine.thresholds import CALL_LEVEL

_HYPOTHESIS_WEIGHTS = "Ignatiadis et al. (2016), Nature Methods 13:577"
_FALSE_DISCOVERY = "Benjamini and Hochberg (1995), Journal of the Royal Statistical Society B 57:289"
_TWO_STAGE = "Van den Berge et al. (2017), Genome Biology 18:151"
_SIZE_FACTORS = "Anders and Huber (2010), Genome Biology 11:R106"


class MethodsText(BaseModel):
    paragraph: str
    references: list[str]
    """Numbered from 1 in the paragraph."""


def describe_methods(
    record: RunRecord, q: float = CALL_LEVEL, effect: float = 0, normalised: bool = True, features_tested: bool = True
) -> MethodsText:
    """`q` and `effect` are the thresholds for a hit, and `normalised` whether size factors could be estimated."""
    settings, method, references = record.settings, METHODS[record.settings.method], []

    def cite(paper: str) -> str:
        if not paper:
            return ""
        references.append(paper)
        return f" [{len(references)}]"

    of_usage, noun = method.of_usage, FEATURE_NOUNS[record.feature_kind]
    sentences = [_samples(record), _source(record)]
    if novel := record.imported.novel_isoforms:
        paper = cite("Pertea et al. (2015), Nature Biotechnology 33:290")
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
    question = {"usage": f"{noun} usage", "splicing": "splicing", "expression": f"{noun} expression"}[method.question]
    if method.citation:
        how = f"DTU Explorer's reimplementation of {method.label}{cite(method.citation)}, not the original software"
    else:
        how = f"DTU Explorer's own {method.label} test"
    if settings.min_delta:
        how += f", against a change in PSI of {settings.min_delta:g}"
    formula = record.formula or settings.design
    contrasts = in_words([f"'{contrast.name}'" for contrast in record.contrasts])
    if any(contrast.genes_tested for contrast in record.contrasts):
        size = f" and an absolute {'change in usage' if of_usage else 'log2 fold change'} of {effect:g} or more"
        sentences += [
            f"Differential {question} was tested with {how}, under the design {formula}, for {contrasts}.",
            *_replication(record),
            f"Genes were called at a q-value of {q:g} or less{size if effect else ''}, where q-values estimate the "
            f"false discovery rate{cite(_FALSE_DISCOVERY)} within each comparison.",
        ]
        if settings.method == "adaptive":
            sentences.append(f"They weight each gene by its chance of a call{cite(_HYPOTHESIS_WEIGHTS)}.")
        if method.question == "usage" and features_tested:
            nouns = FEATURE_PLURALS[record.feature_kind]
            sentences.append(f"The {nouns} of called genes were confirmed by two-stage testing{cite(_TWO_STAGE)}.")
    else:
        sentences.append(f"No gene could be tested, so the changes given for {contrasts} are descriptive.")
    if of_usage:
        meaning = (
            "an event's inclusion level (PSI)"
            if record.feature_kind == "event"
            else f"each {noun}'s share of its {'module' if record.feature_kind == 'module' else 'gene'}'s counts"
        )
        sentences.append(f"Usage is {meaning}; its change is the difference of group means, adjusted for the design.")
    if normalised:
        sentences.append(f"Plotted counts were normalised by the median of ratios{cite(_SIZE_FACTORS)}.")
    return MethodsText(paragraph=" ".join(sentences), references=references)


def _samples(record: RunRecord) -> str:
    sizes = Counter(", ".join(sample[name] for name in record.group_columns) for sample in record.samples)
    groups = f" ({in_words([f'{sizes[group]} {group}' for group in record.groups])})" if record.group_columns else ""
    steps = [f"excluding {in_words(record.settings.exclude)}"] if record.settings.exclude else []
    if record.merged:
        steps.append(f"adding up the technical replicates of {in_words([*record.merged])}")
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
    if bins and imported.has_alignments:
        rounds = f", with {record.settings.bootstraps} bootstrap rounds" if record.settings.bootstraps else ""
        is_estimate = BINS[bins].kind == "transcript"
        counted = "Isoform abundances were estimated" if is_estimate else f"Reads in {nouns} were counted"
        return f"{counted} from the alignments (bins: {bins}){rounds}."
    scaling = f"; scaling: {imported.scaling.rstrip('.')}" if imported.scaling else ""
    derived = f", and {nouns} were derived from them with the annotation (bins: {bins})" if bins else ""
    return f"Counts were imported (format: {imported.format}{scaling}){derived}."
