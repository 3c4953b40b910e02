import gzip

from dtu_engine import analyse
from dtu_engine.evaluation.results import read_all_results, read_results
from tests.core.studies import two_groups


def test_a_gzipped_feature_table_replaces_the_plain_one_and_reads_the_same(tmp_path):
    result = analyse(two_groups())
    result.write(tmp_path)
    plain, (scores,) = (tmp_path / "features.tsv").read_bytes(), read_results(tmp_path, of_features=True).values()
    result.write(tmp_path, gzip=True)
    assert [path.name for path in tmp_path.glob("features*")] == ["features.tsv.gz"]
    assert gzip.decompress((tmp_path / "features.tsv.gz").read_bytes()) == plain
    assert read_results(tmp_path, of_features=True)[tmp_path.name].equals(scores)
    for of_features, rows in ((True, result.features), (False, result.genes)):
        found = read_all_results(tmp_path, of_features, tmp_path / "truth.tsv")
        assert [len(table) for part in found for table in part.values()] == [len(rows)]
