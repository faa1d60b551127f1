import random

import pytest
from lxml import etree

from tests.sources.dump_files import POSTS, xml
from whoknows.errors import WhoknowsError
from whoknows.sources.formats import xml_rows

NAMES = ("Id", "Title", "Body")


def trimmed(values):
    """Polars drops a final carriage return, as cleaning would."""
    return tuple((value or "").rstrip("\r") or None for value in values)


def read(data, step=None):
    step = step or len(data) or 1
    chunks = [data[at : at + step] for at in range(0, len(data), step)]
    batches = xml_rows.row_batches(chunks, "Posts.xml", "posts", NAMES)
    return [trimmed(row) for batch in batches for row in batch.rows()]


def by_lxml(data):
    rows = etree.fromstring(data).findall("row")
    return [trimmed(map(row.get, NAMES)) for row in rows]


def test_random_text_is_read_as_lxml_reads_it_wherever_the_chunks_end():
    chance = random.Random(1)
    pieces = [*"ab <>&\"'\n\r\t=/é漢😀", "&amp;", "-->", "x" * 40]
    for _ in range(40):
        rows = [
            {name: "".join(chance.choices(pieces, k=chance.randrange(9))) for name in order}
            for order in (chance.sample([*NAMES, "Other"], 3) for _ in range(4))
        ]
        data = xml(rows).encode(chance.choice(["utf-8", "ascii"]), "xmlcharrefreplace")
        assert read(data, chance.randrange(4, 200)) == by_lxml(data)


def test_damaged_files_are_refused_or_read_as_lxml_reads_them():
    chance, whole, refused = random.Random(2), xml(POSTS).encode(), 0
    for _ in range(1500):
        data = bytearray(whole)
        for _ in range(chance.randrange(1, 4)):
            at = chance.randrange(len(data))
            data[at : at + chance.randrange(3)] = chance.choices(b"<>/&#;\"'= !?-x0\0\x1f\xff", k=1)
        try:
            rows = read(bytes(data), chance.choice([None, 64]))
        except WhoknowsError:
            refused += 1
            continue
        assert len(rows) == len(POSTS)
        try:
            expected = by_lxml(bytes(data))
        except etree.XMLSyntaxError:
            continue  # The damage is a forbidden character, or in a value that is not read.
        assert rows == expected
    assert 300 < refused < 1500


def test_every_truncation_is_an_error():
    data = xml(POSTS).encode().rstrip()
    for end in range(len(data)):
        with pytest.raises(WhoknowsError, match=r"Posts\.xml is (cut short at line|empty)"):
            read(data[:end])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_marks_line_ends_and_comments(encoding):
    text = xml(POSTS).replace("<posts>", '<!-- <row Id="9" /> -->\n<posts>').replace("\n", "\r\n")
    assert read(text.encode(encoding), 51) == by_lxml(xml(POSTS).encode())


def test_forbidden_references_are_dropped_and_the_post_kept():
    data = b'<posts><row Id="1" Title="a&#x0E;&#0;&#xD800;&#x1F;b"></row></posts>'
    assert read(data) == [("1", "ab", None)]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'<!DOCTYPE posts [<!ENTITY a "b">]><posts/>', "line 1: .*DOCTYPE"),
        (b"<posts>\n<row><row><row/></row></row></posts>", "line 2: .*nesting"),
        (b'<posts>\n\n<row Title="&a;"/></posts>', "line 3: .*entity"),
        (b'\xef\xbb\xbf<posts>\n<row Title="\xe9"/></posts>', "line 2: .*UTF-8"),
        (b'<users><row Id="1"/></users>', "not <posts>"),
        (b'<posts><row Title="' + b"x" * 2000, "over the limit"),
    ],
)
def test_refusals_name_the_place_and_cause(data, cause, monkeypatch):
    monkeypatch.setattr(xml_rows, "MAX_ROW_BYTES", 1000)
    with pytest.raises(WhoknowsError, match=cause):
        read(data)
