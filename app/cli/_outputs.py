"""What each command that writes a folder puts there. That of `dtu run` is `dtu_engine.result.RUN`."""

from dtu_engine.io.output import Output


def _tables(*names: str) -> dict[str, bytes]:
    return {f"{name}.tsv": b"\t" for name in names}


_SCORES = {"summary.tsv": b"stratum"} | _tables("curves", "overlap") | {"icobra-*.txt": b"\t"}

ANNOTATE = Output("annotate", "isoforms.tsv")
BENCHMARK = Output("benchmark", "summary.tsv", _SCORES | _tables("costs"))
EVALUATE = Output("evaluate", "summary.tsv", _SCORES)
COMPARE = Output(
    "compare",
    "results.tsv",
    {"results.tsv": b"called_alone", "recovery.tsv": b"by_chance", "validated.tsv": b"called_by"}
    | _tables("overlap", "rank_agreement", "intersections", "event_types", "consensus", "enrichment"),
)
ENRICH = Output("enrich", "enrichment.tsv", {"enrichment.tsv": b"q_value"})
RELIABILITY = Output("reliability", "reliability.json", {"reliability.json": b"subsets"})
SIMULATE = Output(
    "simulate",
    "samples.tsv",
    {"simulation.json": b"scenario", "annotation.gtf": b"\t"}
    | _tables("samples", "counts", "true-counts", "truth", "truth-transcripts"),
)
