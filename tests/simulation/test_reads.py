"""The BAM writer against htslib."""

import gzip
from collections import Counter, defaultdict

import numpy as np
import pysam
import pytest

from dtu_engine.compute.runtime import Runtime
from dtu_engine.errors import InputError
from dtu_engine.simulation.scenario import Scenario
from dtu_engine.simulation.study import simulate

SMALL = {"genes": 120, "organism": "fly", "depth": 5000, "min_count": 5, "output": "bam", "replicates": 2}


def reads_of(simulation, folder):
    path = simulation.write_reads(folder, only=["control_1"])["control_1"]
    with pysam.AlignmentFile(path) as file:
        return path, list(file)


def fits(read, exons):
    """Whether the read's blocks are a stretch of these exons."""
    blocks = read.get_blocks()
    covered = [(max(a, blocks[0][0]), min(b, blocks[-1][1])) for a, b in exons]
    return [(a, b) for a, b in covered if a < b] == blocks


@pytest.mark.parametrize("strand", ["none", "forward", "reverse"])
def test_pairs_come_from_their_transcripts(tmp_path, strand):
    simulation = simulate(Scenario(**SMALL, strand=strand))
    path, reads = reads_of(simulation, tmp_path)
    pysam.index(str(path))  # It refuses a file that is not sorted.
    pairs = defaultdict(list)
    for read in reads:
        pairs[read.query_name].append(read)
    aligned = [sorted(pair, key=lambda read: read.is_read2) for pair in pairs.values() if pair[0].is_mapped]
    assert len(aligned) == simulation.counts.values[:, 0].sum()
    assert len(aligned) / len(pairs) == pytest.approx(0.95, abs=0.001)

    annotation, genes, sense = simulation.annotation, Counter(), []
    models = [(row, annotation.exons(row.Index)) for row in annotation.transcripts.itertuples()]
    for first, second in aligned:
        assert first.is_reverse != second.is_reverse and first.mate_is_reverse == second.is_reverse
        assert (first.next_reference_start, first.template_length) == (second.reference_start, -second.template_length)
        span = max(first.reference_end, second.reference_end) - min(first.reference_start, second.reference_start)
        assert abs(first.template_length) == span
        near = (m for m in models if m[0].chrom == first.reference_name and m[1][0][0] <= first.pos < m[1][-1][1])
        source = next(row for row, exons in near if fits(first, exons) and fits(second, exons))
        genes[source.gene_id] += 1
        sense.append(first.is_reverse == (source.strand == "-"))
    assert np.mean(sense) == pytest.approx({"none": 0.5, "forward": 1, "reverse": 0}[strand], abs=0.03)
    found = [genes[gene] for gene in simulation.counts.gene_ids]
    np.testing.assert_allclose(found, simulation.counts.gene_totals[:, 0], atol=2)
    unspliced = [abs(a.template_length) for a, b in aligned if abs(a.template_length) < 202 or a.cigarstring == "101M"]
    assert 200 < np.median(unspliced) < 300


@pytest.mark.parametrize("options", [{}, {"single_end": True}, {"aligned_background": True, "sequences": True}])
def test_order_does_not_change_the_reads(tmp_path, options):
    files = [reads_of(simulate(Scenario(**SMALL, **options, unsorted=flag)), tmp_path)[1] for flag in (False, True)]
    in_order, shuffled = ([read.to_string() for read in reads] for reads in files)
    assert in_order != shuffled and sorted(in_order) == sorted(shuffled)


def test_threads_do_not_change_the_files(tmp_path):
    simulation = simulate(Scenario(**SMALL | {"depth": 80_000}))
    one, two = (simulation.write_reads(tmp_path / str(n), Runtime(n)) for n in (1, 2))
    assert [path.read_bytes() for path in one.values()] == [path.read_bytes() for path in two.values()]
    assert len({path.read_bytes() for path in one.values()}) == 4
    pysam.index(str(one["treated_2"]))


def test_fastq_holds_the_genome_as_it_was_sequenced(tmp_path):
    annotation = simulate(Scenario(**SMALL)).annotation
    rng, fasta = np.random.default_rng(0), tmp_path / "genome.fa"
    genome = {c: "".join(rng.choice(list("ACGT"), annotation.exon_ends.max() + 50)) for c in ("chr2", "chr1")}
    fasta.write_text("".join(f">{name} note\n{bases.lower()}\n" for name, bases in genome.items()))
    _, reads = reads_of(simulate(Scenario(**SMALL | {"output": "fastq"}), annotation, genome=fasta), tmp_path)
    mismatches = [
        sum(a != b for a, b in zip(read.query_sequence, bases, strict=True))
        for read in reads
        if read.is_mapped and (bases := "".join(genome[read.reference_name][a:b] for a, b in read.get_blocks()))
    ]
    assert max(mismatches) == 1 and np.mean(mismatches) == pytest.approx(0.2, abs=0.03)
    for mate in (0, 1):
        lines = gzip.decompress((tmp_path / f"control_1_R{mate + 1}.fastq.gz").read_bytes()).decode().splitlines()
        assert lines[1::4] == [read.get_forward_sequence() for read in reads[mate::2]]

    fasta.write_text(">chr1\nACGT\n")
    with pytest.raises(InputError, match=r"genome\.fa lacks"):
        reads_of(simulate(Scenario(**SMALL), annotation, genome=fasta), tmp_path)


def test_reads_that_cannot_fit_the_disk_are_refused(tmp_path):
    simulation = simulate(Scenario(**SMALL | {"depth": 500_000_000, "replicates": 500, "sequences": True}))
    with pytest.raises(InputError, match="GB free"):
        simulation.write_reads(tmp_path)
    assert not list(tmp_path.iterdir())
