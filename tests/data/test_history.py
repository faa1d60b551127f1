import pickle
from copy import deepcopy


def test_a_workspace_s_history_is_read_for_a_pickle_and_not_for_a_copy(workspace):
    stored = workspace.history()
    assert deepcopy(stored) is stored
    shipped = pickle.loads(pickle.dumps(stored))
    assert shipped.counts()["questions"] == 2_000
    for table, rows in stored.tables().items():
        assert shipped.tables()[table].collect().equals(rows.collect())
