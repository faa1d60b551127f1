import pytest

from tests.dispatch.forum import Forum
from whoknows.data.posts import Person
from whoknows.errors import WhoknowsError
from whoknows.sources.tables.contacts import email_address, import_contacts


@pytest.fixture
def forum(tmp_path):
    return Forum(tmp_path / "forum")


def load(forum, text):
    path = forum.workspace.path / "contacts.csv"
    path.write_text(text)
    return import_contacts(forum.workspace, path)


def test_people_are_found_by_id_or_handle_and_bad_cells_are_counted(forum):
    forum.workspace.put([Person(id="2", handle="Bob")])
    forum.workspace.forgotten.add("5")
    imported = load(
        forum,
        "User ID;Username;E-mail;Slack ID\n"
        "1.0;;Ada <ada@example.org>;U012AB\n"
        ";@bob;bob@example.org;\n"
        ";carol;c@example.org;\n"
        "4;;not an address;C0CHANNEL\n"
        "5;;gone@example.org;\n"
        "1;;x@example.org;\n",
    )
    assert forum.context.contacts.of("12345") == {
        "1": {"email": "ada@example.org", "slack": "U012AB"},
        "2": {"email": "bob@example.org"},
    }
    assert (imported.people, len(imported.skipped), set(imported.skipped.values())) == (2, 5, {1})


def test_only_the_word_remove_takes_an_address_away(forum):
    load(forum, "id,email,slack\n1,a@example.org,U01AB\n2,b@example.org,U02AB\n")
    load(forum, "id,email\n1,Remove\n2,\n")
    assert forum.context.contacts.of("12") == {
        "1": {"slack": "U01AB"},
        "2": {"email": "b@example.org", "slack": "U02AB"},
    }


def test_a_table_without_addresses_is_refused(forum):
    with pytest.raises(
        WhoknowsError, match="needs a column called email or slack; it has id, phone"
    ):
        load(forum, "id,phone\n1,555\n")


@pytest.mark.parametrize("text", ["a@x.org\r\nBcc: b@x.org", "a@x.org, b@x.org", "a", "é@x.org"])
def test_only_one_plain_address_is_taken(text):
    assert email_address(text) is None
