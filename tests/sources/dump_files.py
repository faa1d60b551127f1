"""Small dumps for the import tests."""

import json
import re
from xml.sax.saxutils import quoteattr

from whoknows.api.operating.importing import import_posts
from whoknows.store.workspace import Workspace


def day(number):
    return f"2024-03-{number:02}T10:00:00.000"


def question(id, on=1, **more):
    row = {"Id": id, "PostTypeId": 1, "CreationDate": day(on), "OwnerUserId": 5}
    return row | {"Title": f"Title {id}", "Body": "<p>Why?</p>", "Tags": "<a><b>"} | more


def answer(id, parent, on=2, **more):
    row = {"Id": id, "PostTypeId": 2, "ParentId": parent, "CreationDate": day(on)}
    return row | {"OwnerUserId": 7, "Score": 1, "Body": "<p>Because.</p>"} | more


POSTS = [question(1, AcceptedAnswerId=2), answer(2, 1), question(3, 3), answer(4, 3, 4)]


def xml(rows, root="posts"):
    cells = ([f"{k}={quoteattr(str(v))}" for k, v in row.items() if v is not None] for row in rows)
    lines = "".join(f"  <row {' '.join(row)} />\n" for row in cells)
    return f'<?xml version="1.0" encoding="utf-8"?>\n<{root}>\n{lines}</{root}>\n'


def write_dump(folder, posts=POSTS, **others):
    folder.mkdir(parents=True, exist_ok=True)
    for root, rows in {"posts": posts, **others}.items():
        (folder / f"{root.title()}.xml").write_text(xml(rows, root), encoding="utf-8")
    return folder


def stored(workspace, table):
    """A stored table's rows by id."""
    rows = Workspace(workspace).history().tables()[table].collect().to_dicts()
    assert len({row["id"] for row in rows}) == len(rows)
    return {row["id"]: row for row in rows}


class Files:
    """A folder of inputs, and a workspace beside it."""

    def __init__(self, root):
        self.folder, self.workspace = root / "in", root / "ws"
        self.folder.mkdir()

    def write(self, name, content):
        """Text may write a day of March 2024 as `D5`, and anything else is saved as JSON."""
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(re.sub(r"\bD(\d+)\b", lambda d: day(int(d[1])), text), "utf-8")
        return path

    def load(self, *paths, **options):
        """Import some files, or else the folder."""
        return import_posts(*paths or [self.folder], workspace=self.workspace, **options)

    def stored(self, table, *columns):
        """Those columns of a stored table, by id."""
        rows = stored(self.workspace, table)
        values = {id: tuple(row[column] for column in columns) for id, row in rows.items()}
        return {id: row if len(row) > 1 else row[0] for id, row in values.items()}
