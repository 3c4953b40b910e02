"""oarfish's `.quant`, with any replicates in `.infreps.pq`."""

from pathlib import Path

import numpy as np

from dtu_engine.io.files import beside, plain_name
from dtu_engine.readers.bootstraps import oarfish_variance
from dtu_engine.readers.estimates import Estimates
from dtu_engine.readers.format import Format, Rank, Reading
from dtu_engine.readers.quantifiers import finish, read_columns

_HEADER = ("tname", "len", "num_reads")


def _read(path: Path, reading: Reading) -> Estimates:
    _, sample = read_columns(path, reading, "tname", reads="num_reads")
    replicates, size = beside(path, plain_name(path).removesuffix(".quant") + ".infreps.pq"), len(sample.features)
    if replicates is None:
        return finish(sample)
    return finish(sample, 0, np.zeros(size) if reading.peek else oarfish_variance(replicates, size))


OARFISH = Format(
    "oarfish",
    "oarfish",
    "sample",
    lambda head: head.has(*_HEADER),
    _read,
    "transcript",
    Rank.QUANTIFIED,
    _HEADER,
    long_reads=True,
)
