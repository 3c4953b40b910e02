"""`dtu count`: from alignment files to a count table."""

import gzip
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast, get_args

import click

from app.cli._options import model_options, runtime_options, say, say_notes
from dtu_engine.catalog.bins import BINS, DEFAULT_BINS
from dtu_engine.compute.runtime import Runtime
from dtu_engine.errors import InputError, listing
from dtu_engine.inputs import ReadOptions
from dtu_engine.io.output import WholeFiles, whole_files
from dtu_engine.settings import Settings

if TYPE_CHECKING:
    from dtu_engine.counts import Counts
    from dtu_engine.import_report import SampleReport

_SOURCE = click.Path(exists=True, dir_okay=False, path_type=Path)
_TARGET = click.Path(dir_okay=False, path_type=Path)
_COLUMNS = ["feature_id", "gene_id", "chrom", "start", "end", "strand"]


class _WithBins(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Bins"):
            formatter.write_dl([(name, bins.summary) for name, bins in BINS.items()])


@click.command(cls=_WithBins)
@click.argument("files", metavar="BAM...", nargs=-1, required=True, type=_SOURCE)
@click.option("--annotation", required=True, type=_SOURCE, help="Gene models as GTF or GFF3.")
@click.option(
    "--bins",
    "kinds",
    metavar="NAME",
    multiple=True,
    default=[DEFAULT_BINS],
    type=click.Choice([*BINS], case_sensitive=False),
    help=f"What to count reads in. If repeated, each name goes before the suffix of --out.  [default: {DEFAULT_BINS}]",
)
@model_options("options", ReadOptions, only=["strand", "force_strand", "min_mapq", "scaling"])
@click.option(
    "--prefilter",
    metavar="SHARE",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.0,
    help="Build the bins without the isoforms under this share of their gene in every sample, such as 0.05.",
)
@model_options("settings", Settings, only=["correction", "bootstraps", "seed"])
@click.option("--out", required=True, type=_TARGET, help="The count table to write, as TSV; gzipped if it ends in .gz.")
@click.option("--qc", type=_TARGET, help="Also write each sample's layout, strand and the fate of its fragments.")
@click.option("--filtered-gtf", type=_TARGET, help="Also write the annotation without the prefiltered isoforms.")
@click.option("--flattened-gff", type=_TARGET, help="Also write the bins as a flattened GFF for DEXSeq.")
@runtime_options
def command(
    files: tuple[Path, ...],
    annotation: Path,
    kinds: tuple[str, ...],
    options: ReadOptions,
    prefilter: float,
    settings: Settings,
    out: Path,
    qc: Path | None,
    filtered_gtf: Path | None,
    flattened_gff: Path | None,
    runtime: Runtime,
) -> None:
    """Count BAM, SAM or CRAM files, in any sort order, into a table with a column per file."""
    from dtu_engine.analysis.prefilter import rare_isoforms
    from dtu_engine.annotation.read import read_annotation
    from dtu_engine.annotation.write import write_gtf
    from dtu_engine.counting.alignments import read_alignments
    from dtu_engine.counting.gff import check_flattenable, write_flattened_gff

    samples, kinds = _sample_names(files), tuple(dict.fromkeys(kinds))
    if flattened_gff:
        for kind in kinds:
            check_flattenable(BINS[kind].kind)
    tables = [_for_kind(out, kind, kinds) for kind in kinds]
    _prepare_targets([*tables, *filter(None, [qc, filtered_gtf, flattened_gff])], [*files, annotation])
    models = read_annotation(annotation, runtime.stage(0, 0.05, "Reading the annotation"))
    alignments = read_alignments(samples, models, options, runtime.stage(0.05, 0.85, "Reading alignments"))
    dropped = frozenset[str]()
    if prefilter:
        stage = runtime.stage(0.85, 0.9, "Estimating isoform usage")
        # The same estimate gives the table of transcripts, which alone needs bootstraps.
        chosen = settings if "transcript" in kinds else settings.model_copy(update={"bootstraps": 0})
        transcripts = BINS["transcript"].load()(alignments, models, chosen, stage)
        dropped = rare_isoforms(transcripts, prefilter)
    filtered = models.without(dropped)
    with whole_files(tables[0]) as written:
        for kind, table in zip(kinds, tables, strict=True):
            if prefilter and kind == "transcript":
                counts = transcripts.select(~transcripts.features["feature_id"].isin(dropped).to_numpy())
            else:
                counts = BINS[kind].load()(alignments, filtered, settings, runtime.stage(0.9, 1, f"Counting {kind}"))
            _write_counts(counts, table, written)
            if kind == "transcript":
                fitted = counts.layers["reads"].sum() / sum(sum(each.reads.values()) for each in alignments.reports)
            if flattened_gff:
                write_flattened_gff(counts, written.staged(_for_kind(flattened_gff, kind, kinds)))
        if filtered_gtf:
            write_gtf(filtered, written.staged(filtered_gtf))
        if qc:
            _write_reports(alignments.reports, written.staged(qc))
    say_notes(alignments.notes)
    for report in alignments.reports:
        say(_in_words(report))
    if "transcript" in kinds:
        say(f"{fitted:.1%} of all fragments count for a transcript.")
    if prefilter:
        say(f"The prefilter dropped {len(dropped):,} of {len(models.transcripts):,} isoforms.")
    say(f"The counts are in {', '.join(map(str, tables))}.")


def _sample_names(files: tuple[Path, ...]) -> dict[str, Path]:
    from dtu_engine.readers.naming import sample_names

    if len({path.resolve() for path in files}) < len(files):
        raise InputError(f"A file is given twice among {listing(files)}. Give each once.")
    names = sample_names(files)
    return {f"{name}_" if name in _COLUMNS else name: path for name, path in zip(names, files, strict=True)}


def _for_kind(path: Path, kind: str, kinds: tuple[str, ...]) -> Path:
    return path.with_stem(f"{path.stem}.{kind}") if len(kinds) > 1 else path


def _prepare_targets(targets: list[Path], sources: list[Path]) -> None:
    taken = {path.resolve() for path in sources}
    for target in targets:
        # In `--out *.bam` the shell makes the first alignment file the output.
        if target.resolve() in taken or target.suffix.lower() in (".bam", ".sam", ".cram"):
            raise InputError(f"{target} is an input or another output, and would be overwritten. Choose another name.")
        taken.add(target.resolve())
        target.parent.mkdir(parents=True, exist_ok=True)


def _write_counts(counts: "Counts", path: Path, written: WholeFiles) -> None:
    import numpy as np
    import pandas as pd

    from dtu_engine.counts import Layer
    from dtu_engine.io.files import read_head
    from dtu_engine.io.tsv import write_tsv

    def write(values: np.ndarray, target: Path) -> None:
        values = whole if np.array_equal(whole := values.astype(np.int64), values) else values.round(3)
        features = counts.features[[name for name in _COLUMNS if name in counts.features]]
        with gzip.open(target, "wb", 4) if target.suffix == ".gz" else target.open("wb") as file:
            table = pd.concat([features, pd.DataFrame(values, columns=list(counts.samples))], axis=1)
            write_tsv(table, cast("BinaryIO", file))

    write(counts.values, written.staged(path))
    for name in get_args(Layer):
        beside = path.with_stem(f"{path.stem}.{name}")
        if beside.is_file() and read_head(beside).startswith(b"feature_id\tgene_id\t"):
            written.outdated.append(beside)  # An earlier run's layer would be read with the new table.
        if name in counts.layers and (counts.kind == "transcript" or name == "total"):
            write(counts.layers[name], written.staged(beside))


def _write_reports(reports: "list[SampleReport]", path: Path) -> None:
    import pandas as pd

    from dtu_engine.io.tsv import write_tsv

    about = {"sample", "file", "layout", "strand"}
    rows = [report.model_dump(include=about) | {fate: int(n) for fate, n in report.reads.items()} for report in reports]
    write_tsv(pd.DataFrame(rows), path)


def _in_words(report: "SampleReport") -> str:
    total = sum(report.reads.values())
    fates = ", ".join(f"{count / total:.1%} {fate.lower()}" for fate, count in report.reads.items() if count)
    return f"{report.sample}: {report.layout}, strand {report.strand}, {total:,.0f} fragments: {fates}."
