import polars as pl

from whoknows.api.operating.importing import import_posts
from whoknows.api.routing.community import Community
from whoknows.data.history import History
from whoknows.data.posts import Answer, Person, Question
from whoknows.store.service.contacts import Contacts
from whoknows.store.service.ledger import Invitation, Ledger
from whoknows.store.service.preferences import Preferences

ID, NAME, HANDLE, EMAIL = "id-of-ada", "Ada Lovelace", "countess", "ada@example.org"


def thread(key):
    return [
        Question(id=key, author="asker", created_at="2025-01-01", tags=("engines",)),
        Answer(id=f"re-{key}", question_id=key, author=ID, created_at="2025-01-02"),
        Person(id=ID, name=NAME, handle=HANDLE),
    ]


def traces(workspace):
    files = [path for path in workspace.path.rglob("*") if path.is_file()]
    contents = b"".join(
        pl.read_parquet(path).write_json().encode()
        if path.suffix == ".parquet"
        else path.read_bytes()
        for path in files
    )
    return {text: contents.count(text.encode()) for text in (ID, NAME, HANDLE, EMAIL)}


def test_nothing_is_left_on_disk_or_comes_back_with_an_import(workspace, whoknows):
    def load(key):
        import_posts(
            History.from_records(thread(key)), site=workspace.site, workspace=workspace.path
        )

    load("imported")
    workspace.put(thread("live"))
    database, community = workspace.database, Community(workspace.path)
    Contacts(database).put(ID, {"email": EMAIL})
    Preferences(database).update(ID, per_day=1)
    Ledger(database).add(Invitation(question="live", person=ID, created_at=1, state="queued"))
    assert whoknows("train", "--model", "recent", "-w", workspace.path).status == 0
    assert ID in community.route("Engines", tags=["engines"], k=500)["id"]
    community.checkpoint()
    assert all(traces(workspace).values())

    assert whoknows("forget", HANDLE, "-w", workspace.path, "--json").json == {"forgotten": ID}
    community.checkpoint()
    # The id alone is kept, in the list of erased people and in that list's index.
    assert traces(workspace) == {ID: 2, NAME: 0, HANDLE: 0, EMAIL: 0}
    assert workspace.get("answer", "re-live").author is None

    load("imported"), load("again"), workspace.put(thread("later"))
    Contacts(database).put(ID, {"email": EMAIL})
    assert ID not in community.route("Engines", tags=["engines"], k=500)["id"]
    assert not any(traces(workspace)[text] for text in (NAME, HANDLE, EMAIL))
    assert workspace.get("answer", "re-again").author is None


def test_an_unknown_person_is_an_error(workspace, whoknows):
    assert "Nobody here has" in whoknows("forget", "typo", "-w", workspace.path).err
