from whoknows.sources.formats.libfm import read_libfm


def test_a_query_id_is_no_feature(tmp_path):
    (tmp_path / "t.libfm").write_text("1 qid:3 0:1 4:0.5 # a\r\n0\tqid:q4 2:1\r\n")
    rows = read_libfm(tmp_path / "t.libfm")
    assert rows.targets.tolist() == [1, 0]
    assert (rows.rows.tolist(), rows.features.tolist()) == ([0, 0, 1], [0, 4, 2])
