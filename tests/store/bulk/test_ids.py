import polars as pl

from whoknows.api.operating.importing import import_posts
from whoknows.data.history import History
from whoknows.data.posts import Question
from whoknows.store.bulk.ids import ImportedIds
from whoknows.store.workspace import Workspace


def test_it_keeps_every_id_of_the_table_and_drops_others():
    held = [f"post-{number}-é" * (1 + number % 3) for number in range(5000)]
    ids, asked = ImportedIds(lambda: pl.LazyFrame({"id": held})), [*held[::7], "new", ""]
    assert ids.possible(asked) == asked
    assert ids.possible(asked) == held[::7]


def test_a_post_is_found_once_an_import_brings_it(tmp_path):
    first, second = (Question(id=id, title=id, created_at="2024-01-01") for id in "ab")
    import_posts(History.from_records([first]), workspace=tmp_path)
    workspace = Workspace(tmp_path)
    assert [workspace.get("question", id) for id in "bba"] == [None, None, first]
    import_posts(History.from_records([first, second]), workspace=tmp_path)
    assert [workspace.get("question", id) for id in "bba"] == [second, second, first]
