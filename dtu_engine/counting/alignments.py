"""The alignments of a study: read once per sample, then kept as path tables from which any bins follow."""

import hashlib
import os
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from dtu_engine.annotation.models import Annotation
from dtu_engine.compute.runtime import SERIAL, Runtime
from dtu_engine.counting import quality
from dtu_engine.counting.contigs import match_contigs
from dtu_engine.counting.overlap import count_junctions
from dtu_engine.counting.paths import PathTable, table_folder
from dtu_engine.counting.scan import scan
from dtu_engine.counting.segments import GeneModels, Segments
from dtu_engine.counting.stream import open_alignments
from dtu_engine.errors import InputError, Note, in_words, listing
from dtu_engine.import_report import SampleReport
from dtu_engine.inputs import ReadOptions, Scaling
from dtu_engine.io.storage import load_parts, save_parts

R = TypeVar("R")
SampleFiles = Mapping[str, Path | Sequence[Path]]
"""Each sample's file, or its lanes, which are added up."""

_PASS_VERSION = 2
"""Part of the cache key: raise it when the pass would give another table for the same file."""
_NOTABLE_SHARE = 0.02
_MOST_THREADS_PER_FILE = 6
"""Only inflating is shared out, so more would wait for their turn."""
_MOST_BYTES_IN_MEMORY = 4 << 30
"""Path tables take a tenth of their files' size or more. Beyond this much input they wait on disk."""


@dataclass(frozen=True, eq=False)
class Alignments:
    segments: Segments
    tables: tuple["PathTable | Path | _Altered", ...]
    """Per sample, its path table, or the folder that holds it, or the recipe for it."""
    reports: list[SampleReport]
    checksums: dict[str, str]
    notes: list[Note]
    scaling: Scaling
    """How transcript estimates become counts."""
    _models: deque[GeneModels] = field(default_factory=lambda: deque(maxlen=2), repr=False)
    _scratch: tempfile.TemporaryDirectory | None = field(default=None, repr=False)

    @property
    def samples(self) -> tuple[str, ...]:
        return tuple(report.sample for report in self.reports)

    @property
    def long_reads(self) -> bool:
        return all(report.layout == "long reads" for report in self.reports)

    def reread_notes(self) -> list[Note]:
        """What these estimates lack if the tables were stored before they held multimapped reads and read ends."""
        old = [
            report
            for report, table in zip(self.reports, self.tables, strict=True)
            if isinstance(table, Path) and not (table / "ties.npy").exists()
        ]
        lacking = {
            "where long reads end": any(report.layout == "long reads" for report in old),
            "multimapped reads": any(
                report.reads[quality.MULTIMAPPED] > _NOTABLE_SHARE * sum(report.reads.values()) for report in old
            ),
        }
        if not (missing := [what for what, lacks in lacking.items() if lacks]):
            return []
        text = (
            f"An earlier version read these alignments and did not keep {in_words(missing)}, "
            "so some isoforms may be misjudged. Import the files again to allow for that."
        )
        return [Note(text=text, level="warning")]

    def table(self, sample: int) -> PathTable:
        return _loaded(self.tables[sample])

    def map(self, function: Callable[[PathTable, str], R], runtime: Runtime = SERIAL) -> list[R]:
        """Call `function(table, strand)` for each sample, with only the tables in use held in memory."""
        return runtime.map(lambda i: function(self.table(i), self.reports[i].strand or "none"), range(len(self.tables)))

    def models(self, annotation: Annotation) -> GeneModels:
        """The annotation that the files were read with, or a subset of it, in terms of segments."""
        for models in tuple(self._models):
            if models.annotation is annotation:
                return models
        self._models.append(models := GeneModels.place(annotation, self.segments))
        return models

    def select_samples(self, samples: Sequence[str]) -> Self:
        """Keep the named samples, in that order."""
        kept = [self.samples.index(sample) for sample in samples]
        return replace(self, tables=tuple(self.tables[i] for i in kept), reports=[self.reports[i] for i in kept])

    def thin(self, fraction: float, rng: np.random.Generator) -> Self:
        """Keep each fragment with probability `fraction`. Reports and coverage still describe all of them."""
        seeds = rng.integers(1 << 63, size=len(self.tables)).tolist()
        recipes = [partial(_thinned, fraction, seed) for seed in seeds]
        return replace(self, tables=tuple(map(_Altered, self.tables, recipes)))

    def altered(self, recipes: Sequence[Callable[[PathTable], PathTable] | None], runtime: Runtime) -> Self:
        """Pass each sample's table through its recipe, if it has one: now if it is in memory, else at each use."""

        def alter(sample: int) -> PathTable | Path | _Altered:
            table, recipe = self.tables[sample], recipes[sample]
            if recipe is None:
                return table
            return recipe(table) if isinstance(table, PathTable) else _Altered(table, recipe)

        return replace(self, tables=tuple(runtime.map(alter, range(len(recipes)))))

    def save(self, folder: Path) -> None:
        self.segments.save(folder / "segments")
        for number, table in enumerate(self.tables):
            if not isinstance(table, Path):
                _loaded(table).save(table_folder(folder, number))
            elif table.resolve() != table_folder(folder, number).resolve():
                shutil.copytree(table, table_folder(folder, number), dirs_exist_ok=True)
        reports, notes = ([item.model_dump() for item in items] for items in (self.reports, self.notes))
        save_parts(folder, {"reports": reports, "checksums": self.checksums, "notes": notes, "scaling": self.scaling})
        save_parts(folder / "names", {"samples": self.samples, "contigs": self.segments.contigs})

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Open a saved folder, which must stay: each table is read when it is needed."""
        parts = load_parts(folder)
        reports = [SampleReport(**report) for report in parts["reports"]]
        tables = tuple(table_folder(folder, number) for number in range(len(reports)))
        notes = [Note(**note) for note in parts["notes"]]
        return cls(Segments.load(folder / "segments"), tables, reports, parts["checksums"], notes, parts["scaling"])

    def __getstate__(self) -> dict[str, object]:
        # Another machine cannot see this one's temporary folder.
        tables = tuple(map(_loaded, self.tables)) if self._scratch else self.tables
        return self.__dict__ | {"tables": tables, "_models": deque(maxlen=2), "_scratch": None}


@dataclass(frozen=True)
class _Altered:
    """A table that follows from another. It is made anew for each use, so that a study need not fit in memory."""

    whole: "PathTable | Path | _Altered"
    recipe: Callable[[PathTable], PathTable]


def _thinned(fraction: float, seed: int, table: PathTable) -> PathTable:
    rng = np.random.default_rng(seed)
    fragments, tied = rng.binomial(table.fragments, fraction), rng.binomial(table.tie_fragments, fraction)
    seen = fragments > 0
    table = replace(table, mates=table.mates[seen], broken=table.broken[seen], fragments=fragments[seen])
    return replace(table, junction_fragments=count_junctions(table), tie_fragments=tied)


def _loaded(table: PathTable | Path | _Altered) -> PathTable:
    if isinstance(table, _Altered):
        return table.recipe(_loaded(table.whole))
    return PathTable.load(table) if isinstance(table, Path) else table


@dataclass(frozen=True)
class _Task:
    """One sample to read, here or on a cluster."""

    lanes: list[Path]
    segments: Segments
    options: ReadOptions
    threads: int
    cache: Path | None
    on_progress: Callable[[float], None] | None

    def run(self) -> PathTable | Path:
        table = self._cached_table()
        if self.options.strand in ("forward", "reverse"):
            # A wrong declaration should stop the run at the first sample, not after the last.
            quality.Survey.of(_loaded(table), self.segments).choose_strand(self.options, _named(self.lanes))
        return table

    def _cached_table(self) -> PathTable | Path:
        # A worker that does not see the caller's cache folder sends its table back instead.
        if self.cache is None or not self.cache.is_dir():
            return self._scan()
        files = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in self.lanes]
        key = repr((_PASS_VERSION, files, self.segments.digest, self.options.min_mapq))
        folder = self.cache / hashlib.sha256(key.encode()).hexdigest()[:32]
        if not folder.is_dir():
            table = self._scan()
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as unfinished:
                table.save(Path(unfinished) / "table")
                try:
                    (Path(unfinished) / "table").rename(folder)
                except OSError:
                    if not folder.is_dir():  # Otherwise another run finished the same file first.
                        raise
        return folder

    def _scan(self) -> PathTable:
        return scan(self.lanes, self.segments, self.options.min_mapq, self.threads, self.on_progress)


def read_alignments(samples: SampleFiles, annotation: Annotation, options: ReadOptions, runtime: Runtime) -> Alignments:
    """Read each BAM, SAM or CRAM file once. Bad files are refused before the first long pass if possible."""
    files = _as_lanes(samples)
    paths = [path for lanes in files.values() for path in lanes]
    models = GeneModels.cut(annotation, runtime)
    notes = _check_headers(files, models, runtime)
    scratch = None
    if not (runtime.cache or runtime.scheduler) and sum(map(os.path.getsize, paths)) > _MOST_BYTES_IN_MEMORY:
        scratch = tempfile.TemporaryDirectory(prefix="dtu-paths-")
        runtime = replace(runtime, cache=Path(scratch.name))
    reading = runtime.stage(0.02, 0.95, "Reading alignments")
    tables, genes = runtime.both(
        lambda: _read_tables(list(files.values()), models.segments, options, reading),
        lambda: quality.gene_targets(models),
    )

    def describe(number: int) -> tuple[SampleReport, dict[str, int], str]:
        sample, table = list(files)[number], _loaded(tables[number])
        survey = quality.Survey.of(table, models.segments)
        strand = survey.choose_strand(options, _named(files[sample]))
        reads = survey.account(table, strand, genes)
        _refuse_if_empty(_named(files[sample]), reads)
        lengths = np.trim_zeros(np.round(table.fragment_lengths * reads[quality.ASSIGNED], 2), "b")
        report = SampleReport(
            sample=sample,
            files=[path.name for path in files[sample]],
            reads=reads,
            layout=quality.layout_of(table),
            strand=strand,
            fragment_lengths=lengths.tolist() or None,
        )
        return report, table.tallies, table.checksum

    described = runtime.stage(0.95, 1, "Checking the samples").map(describe, range(len(files)))
    reports, tallies, checksums = (list(column) for column in zip(*described, strict=True))
    notes += _study_notes(reports, tallies, options)
    by_file = dict(zip(_short_names(paths), " ".join(checksums).split(), strict=True))
    recent = deque([models], maxlen=2)
    return Alignments(models.segments, tuple(tables), reports, by_file, notes, options.scaling, recent, scratch)


def check_alignments(samples: SampleFiles, annotation: Annotation | None, runtime: Runtime = SERIAL) -> list[Note]:
    """Refuse what the headers and the ends of the files give away, without reading any record."""
    return _check_headers(_as_lanes(samples), GeneModels.cut(annotation) if annotation else None, runtime)


def _as_lanes(samples: SampleFiles) -> dict[str, list[Path]]:
    files = {sample: [own] if isinstance(own, Path) else list(own) for sample, own in samples.items()}
    for sample, lanes in files.items():
        if len({path.resolve() for path in lanes}) < len(lanes):
            raise InputError(f"The sample '{sample}' has one file twice among {listing(lanes)}. Give each lane once.")
    return files


def _named(lanes: list[Path]) -> str:
    return " + ".join(map(str, lanes))


def _check_headers(files: Mapping[str, list[Path]], models: GeneModels | None, runtime: Runtime) -> list[Note]:
    def renamed_contigs(path: Path) -> dict[str, str]:
        with open_alignments(path) as stream:
            references = stream.references
        if models is None:
            return {}
        _refuse_transcriptome(path, [name for name, _ in references], models)
        return match_contigs(path, references, models.segments).renamed

    def renamed_in(lanes: list[Path]) -> dict[str, str]:
        return {theirs: ours for path in lanes for theirs, ours in renamed_contigs(path).items()}

    renamed = dict(zip(files, Runtime(runtime.threads).map(renamed_in, list(files.values())), strict=True))
    if not (affected := [sample for sample in files if renamed[sample]]):
        return []
    theirs, ours = next(iter(renamed[affected[0]].items()))
    text = (
        f"Contig names were matched with the annotation's, as in '{theirs}' with '{ours}', "
        f"for all reads on {len(renamed[affected[0]]):,} contigs of {listing(affected)}."
    )
    return [Note(text=text)]


def _refuse_transcriptome(path: Path, names: list[str], models: GeneModels) -> None:
    if not set(names).isdisjoint(models.segments.contigs):
        return
    stems = pd.Series(names, dtype="str").str.replace(r"[.|].*", "", regex=True)
    transcripts = models.annotation.transcripts["transcript_id"].str.replace(r"[.|].*", "", regex=True)
    if stems.isin(transcripts).mean() > 0.5 and not stems.str.fullmatch(r"\d{1,2}|[XYM]|MT").any():
        raise InputError(
            f"{path} is aligned to transcripts, such as '{names[0]}', not to the genome. Give the genome alignments "
            "(STAR's Aligned.out.bam, not Aligned.toTranscriptome.out.bam), or quantify this file with salmon or RSEM."
        )


def _read_tables(
    paths: list[list[Path]], segments: Segments, options: ReadOptions, runtime: Runtime
) -> list[PathTable | Path]:
    done, cache = [0.0] * len(paths), runtime.cache.absolute() / "paths" if runtime.cache else None
    if cache:
        cache.mkdir(parents=True, exist_ok=True)

    def task(number: int) -> _Task:
        def on_progress(fraction: float) -> None:
            done[number] = fraction
            runtime.report(sum(done) / len(done), "")

        if runtime.scheduler:
            return _Task([path.absolute() for path in paths[number]], segments, options, 1, cache, None)
        # The samples of the last round share the threads that would idle, from the start or once a small file is done.
        last_round = len(paths) % runtime.threads or runtime.threads
        share = max(-(-runtime.threads // last_round), min(runtime.threads, 2))
        threads = share if number >= len(paths) - last_round else 1
        return _Task(paths[number], segments, options, min(threads, _MOST_THREADS_PER_FILE), cache, on_progress)

    scheduling = runtime if runtime.scheduler else Runtime(runtime.threads)
    return scheduling.distribute(_Task.run, [task(number) for number in range(len(paths))])


def _short_names(paths: list[Path]) -> list[str]:
    """File names, with as many of their folders as it takes to tell them apart."""
    for depth in range(1, max(len(path.parts) for path in paths) + 1):
        names = [Path(*path.parts[-depth:]).as_posix() for path in paths]
        if len(set(names)) == len(set(paths)):
            break
    return names


def _refuse_if_empty(path: str, reads: dict[str, float]) -> None:
    if reads[quality.ASSIGNED] + reads[quality.AMBIGUOUS] > 0:
        return
    if (total := sum(reads.values())) == 0:
        raise InputError(f"{path} holds no reads. Repeat the alignment, or leave this sample out.")
    fates = "; ".join(f"{heading.lower()}: {count / total:.0%}" for heading, count in reads.items() if count)
    raise InputError(
        f"None of the {total:,.0f} fragments in {path} lies in an exon of the annotation ({fates}). Check that the "
        "annotation belongs to the genome that the reads were aligned to, and the strand and mapping quality settings."
    )


def _study_notes(reports: list[SampleReport], tallies: list[dict[str, int]], options: ReadOptions) -> list[Note]:
    table = pd.DataFrame([report.reads for report in reports], index=[report.sample for report in reports])
    records = pd.DataFrame(tallies).sum()
    notes = []
    for what, values in (("Strandedness", [r.strand for r in reports]), ("The layout", [r.layout for r in reports])):
        groups = [
            f"{value} in {listing(table.index[[own == value for own in values]])}" for value in dict.fromkeys(values)
        ]
        if len(groups) > 1:
            text = f"{what} differs: {'; '.join(groups)}. If the libraries were made apart, add that to the design."
            notes.append(Note(text=text, level="warning"))
        elif what == "Strandedness" and options.strand == "auto":
            notes.append(Note(text=f"Strandedness was inferred from the reads: {values[0]}."))
    reads = records["paired_reads"] + records["single_reads"]
    for name, whole, words in (
        ("secondary", reads + records["secondary"], "records are secondary or supplementary and are not counted again"),
        ("duplicates", reads, "reads are marked as duplicates; they were counted, as is usual for RNA-seq"),
        ("orphans", reads, "reads lack their mate in the file; each is a fragment, except in DEXSeq's bins"),
    ):
        if records[name]:
            notes.append(Note(text=f"{records[name]:,} ({records[name] / whole:.1%}) of the {words}."))
    if records["multimapped"] > _NOTABLE_SHARE * table.to_numpy().sum() and not records["secondary"]:
        text = (
            f"{records['multimapped']:,} fragments are ambiguous, with several places, but the files hold only "
            "one of each. Isoforms in repeats or with close copies may be misjudged; keep the secondary alignments."
        )
        notes.append(Note(text=text, level="warning"))
    poor = table.index[table[quality.ASSIGNED] < 0.2 * table.sum(axis=1)]
    if len(poor):
        text = (
            f"Under 20% of the fragments of {listing(poor)} lie in the exons of one gene; the commonest fate is "
            f"'{table.loc[poor].sum().idxmax().lower()}'. Check that the annotation is complete and fits the genome."
        )
        notes.append(Note(text=text, level="warning"))
    return notes
