"""The imported tables on the disk: numbered folders of Parquet files, never changed in place."""

import json
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import polars as pl

from whoknows.data.history import SCHEMAS, History, conform
from whoknows.errors import WhoknowsError
from whoknows.store.files import checksum, flush_folder, is_intact, remove_own

_CHECKSUMS = "checksums.json"
_NEWEST = "newest"
#: Looking up one post decodes the text of its whole row group.
_ROW_GROUP = 32_768


class TableFolders:
    """The folders under `history/`. The database names the current one, and 0 means none."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def file(self, number: int, table: str) -> Path:
        """Where one table is kept."""
        return self.root / str(number) / f"{table}.parquet"

    def files(self, number: int) -> list[Path]:
        """All that makes up one folder, with the listing of its checksums last."""
        return [*(self.file(number, table) for table in SCHEMAS), self._listing(number)]

    def numbers(self) -> list[int]:
        """The folders that hold any of our files."""
        found = (int(path.name) for path in self.root.glob("*") if path.name.isdecimal())
        return sorted(number for number in found if any(map(Path.exists, self.files(number))))

    def newest(self) -> int:
        """The last folder known to have been the current one, whatever the database says."""
        try:
            return int((self.root / _NEWEST).read_bytes())
        except (OSError, ValueError):
            return 0

    def read(self, number: int) -> History:
        """One folder's tables. They scan open files, and so outlast the folder's removal."""
        if number == 0:
            return History.of()
        try:
            self.check(number, thorough=False)
            return History(*(_scan(self.file(number, table)) for table in SCHEMAS))
        except (WhoknowsError, FileNotFoundError):
            # Another process may have replaced the folder a moment ago.
            if (newest := self.newest()) > number:
                return self.read(newest)
            raise

    def check(self, number: int, *, thorough: bool = True) -> None:
        """Refuse a folder in which a file is missing or has changed."""
        if number == 0:
            return
        listing = file = self._listing(number)
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            expected = json.loads(listing.read_bytes())
            for table in SCHEMAS:
                sums, file = expected[table], self.file(number, table)
                if not is_intact(file, sums, listing, thorough=thorough):
                    break
            else:
                return
        raise WhoknowsError(
            f"{file} is {'damaged' if file.exists() else 'missing'}: restore a backup, "
            "or import the history into a new workspace."
        )

    def write(self, number: int, frames: Mapping[str, pl.LazyFrame], rest_from: int = 0) -> None:
        """Write a whole folder, or nothing. Tables that are not given are those of `rest_from`."""
        self.remove(number)
        self.root.mkdir(mode=0o700, exist_ok=True)
        listing = self._listing(number)
        listing.parent.mkdir(exist_ok=True)
        try:
            sums = json.loads(self._listing(rest_from).read_bytes()) if rest_from else {}
            for table in SCHEMAS:
                file = self.file(number, table)
                if table in frames:
                    rows = conform(table, frames[table])
                    rows.sink_parquet(file, compression_level=1, row_group_size=_ROW_GROUP)
                    sums[table] = checksum(file)
                else:
                    _share(self.file(rest_from, table), file)
            listing.write_text(json.dumps(sums), encoding="utf-8")
            flush_folder(listing.parent)
        except BaseException:
            self.remove(number)
            raise

    def retire_before(self, number: int) -> None:
        """Note that a folder has become the current one, and delete those before it."""
        if number > self.newest():
            draft = self.root / str(number) / _NEWEST
            draft.write_text(str(number), encoding="utf-8")
            draft.replace(self.root / _NEWEST)
        for older in self.numbers():
            if older < number:
                self.remove(older)

    def remove(self, number: int) -> None:
        """Delete one folder's tables."""
        remove_own(self.root / str(number), self.files(number))

    def _listing(self, number: int) -> Path:
        return self.root / str(number) / _CHECKSUMS


def _scan(path: Path) -> pl.LazyFrame:
    with path.open("rb") as file:
        return pl.scan_parquet(file)


def _share(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
