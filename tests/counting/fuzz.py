"""Feed mutated records to the pass. Run as a script with NUMBA_BOUNDSCHECK=1, so that a stray index raises."""

import gzip
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from dtu_engine.counting.segments import GeneModels
from dtu_engine.counting.stream import DamagedFile
from dtu_engine.counting.tally import Tally
from tests.counting.worlds import CONTIGS, Read, annotation_of, random_isoforms, random_reads, write_bam


def mutated(records, rng):
    data = bytearray(records)
    for at in rng.integers(len(data) - 4, size=rng.integers(1, 5)):
        match rng.integers(4):
            case 0:
                data[at] ^= 1 << rng.integers(8)
            case 1:
                data[at] = rng.choice(list(b"\x00\xffBZHNG"))
            case 2:
                data[at : at + 4] = int(rng.choice([0, 1, 2**27, 2**31 - 1, 2**31, 2**32 - 1])).to_bytes(4, "little")
            case 3:
                del data[at]
    return data


def main(folder, rounds):
    rng = np.random.default_rng(0)
    isoforms = random_isoforms(rng)
    segments = GeneModels.cut(annotation_of(isoforms)).segments
    tagged = Read("t", 30, "20S40N", tags="XB:B:s,1,2\tXH:H:1A\tXF:f:1\tNH:i:1\tCG:B:I,160,163,160")
    header = gzip.decompress(write_bam(folder / "header.bam", []).read_bytes())
    path = write_bam(folder / "a.bam", [*random_reads(isoforms, rng, 8), tagged])
    records = gzip.decompress(path.read_bytes())[len(header) :]
    contigs = np.minimum(np.arange(len(CONTIGS)), len(segments.contigs))
    outcomes = Counter()
    for _ in range(rounds):
        data, cut = memoryview(mutated(records, rng)), rng.integers(len(records))
        tally = Tally(segments, 0)
        tally.start_file(contigs)
        try:
            tally.add(data[:cut])
            tally.add(data[cut:])
            tally.finish("")
            outcomes["read"] += 1
        except DamagedFile:
            outcomes["refused"] += 1
    print(outcomes["read"], outcomes["refused"])


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
