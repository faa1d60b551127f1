"""A workspace in one ZIP file, and back."""

import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import tomlkit
from filelock import FileLock

from whoknows.errors import WhoknowsError
from whoknows.progress import notice
from whoknows.store import layout, models
from whoknows.store.files import failing_as, flush_folder
from whoknows.store.layout import DATABASE
from whoknows.store.service.ledger import Ledger
from whoknows.store.workspace import Workspace

MAX_FILES = 20_000
#: Past `_SMALL_BYTES`, a backup may unpack to this many times its size. Real ones stay under ten.
MAX_EXPANSION = 100
_SMALL_BYTES = 64 << 20
#: The other methods are unpacked without a bound on memory.
_METHODS = (zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED)


def write_backup(workspace: Workspace, file: Path) -> None:
    """Write a checked and consistent copy, also while the service runs, for its owner's eyes."""
    if layout.check_output(file).exists():
        raise WhoknowsError(f"{file} exists: name a new file.")
    if not file.parent.is_dir():
        raise WhoknowsError(f"There is no folder {file.parent}.")
    with failing_as("No backup was written"), ExitStack() as held:
        scratch = held.enter_context(workspace.staging())
        beside = Path(held.enter_context(tempfile.TemporaryDirectory(dir=file.parent)))
        for folder in _models(workspace):
            held.enter_context(FileLock(folder / models.LOCK))
        _check(workspace)
        workspace.tables.purge_locked()
        workspace.database.execute("VACUUM INTO ?", (str(scratch / DATABASE),))
        # A database of very repetitive text is stored as it is, so that `restore` accepts it.
        for method in _METHODS:
            with zipfile.ZipFile(beside / file.name, "w", strict_timestamps=False) as archive:
                archive.write(scratch / DATABASE, DATABASE, method)
                for path in _files(workspace):
                    archive.write(path, path.relative_to(workspace.path))
            if not _expands_too_far(archive, beside / file.name):
                break
        (beside / file.name).chmod(0o600)
        flush_folder(beside)
        (beside / file.name).replace(file)
    workspace.tables.purge_soon()
    others = {path.name for path in workspace.path.iterdir()} - {*layout.OWN, file.name}
    if others:
        notice(f"Left out, as they are not the workspace's own: {layout.some_of(others)}.")


def restore_backup(file: Path, folder: Path) -> Workspace:
    """Unpack a backup into a new or empty folder, all or nothing, with sending turned off."""
    if layout.check_output(folder, folder=True).exists() and any(folder.iterdir()):
        raise WhoknowsError(f"{folder} is not empty: restore into a new folder with -w.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with failing_as("Nothing was restored"), tempfile.TemporaryDirectory(dir=folder.parent) as near:
        unpacked = Path(near) / "workspace"
        unpacked.mkdir(mode=0o700)
        with _blaming(file, unpacked):
            _unpack(file, unpacked)
            workspace = Workspace(unpacked)
            try:
                _check(workspace)
                was_sending = _stop_sending(workspace)
            finally:
                workspace.database.close()
        layout.make_private(unpacked)
        for parent, _, _ in os.walk(unpacked):
            flush_folder(Path(parent))
        unpacked.replace(folder)
    if was_sending:
        notice(
            "Sending is off. The backup knows nothing of later opt-outs, erasures and deletions: "
            f"repeat those, then set delivery.send in {folder / layout.SETTINGS}."
        )
    return Workspace(folder)


def _models(workspace: Workspace) -> list[Path]:
    found = models.saved_models(workspace.path / layout.MODELS)
    return [folder for folder in found if (folder / models.MANIFEST).exists()]


def _files(workspace: Workspace) -> list[Path]:
    """All but the database that cannot be rebuilt or fetched again."""
    named = (workspace.path / name for name in (layout.SETTINGS, layout.TOKEN))
    files = [path for path in named if path.exists()]
    if number := workspace.tables.number:
        files += workspace.tables.folders.files(number)
    return files + [file for folder in _models(workspace) for file in models.model_files(folder)]


def _check(workspace: Workspace) -> None:
    """Read every stored byte, and raise if any is damaged."""
    workspace.database.check()
    workspace.tables.folders.check(workspace.tables.number)
    for _ in workspace.journal.arrivals():
        pass
    for folder in _models(workspace):
        models.load_model(folder, thorough=True)


@contextmanager
def _blaming(file: Path, unpacked: Path) -> Iterator[None]:
    """Have errors name the backup, and not the temporary folder."""
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError) as error:
        raise WhoknowsError(f"The backup {file} is damaged: {error}") from error
    except WhoknowsError as error:
        raise WhoknowsError(str(error).replace(str(unpacked), str(file))) from error


def _unpack(file: Path, folder: Path) -> None:
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        foreign = any(one.compress_type not in _METHODS or one.flag_bits & 1 for one in members)
        if foreign or DATABASE not in archive.namelist():
            raise WhoknowsError(f"{file} is not a whoknows backup.")
        if len(members) > MAX_FILES or _expands_too_far(archive, file):
            raise WhoknowsError(
                f"{file} is not a whoknows backup: it holds over {MAX_FILES:,} files, "
                f"or unpacks to over {MAX_EXPANSION} times its size."
            )
        if (size := _unpacked_size(archive)) > shutil.disk_usage(folder).free:
            raise WhoknowsError(f"{file} needs {size / 1e6:,.0f} MB, which the disk does not have.")
        archive.extractall(folder)
    if (folder / DATABASE).stat().st_size == 0:
        raise zipfile.BadZipFile("its database is empty.")


def _unpacked_size(archive: zipfile.ZipFile) -> int:
    """`zipfile` stops at the size that a member declares."""
    return sum(member.file_size for member in archive.infolist())


def _expands_too_far(archive: zipfile.ZipFile, file: Path) -> bool:
    return _unpacked_size(archive) > max(_SMALL_BYTES, MAX_EXPANSION * file.stat().st_size)


def _stop_sending(workspace: Workspace) -> bool:
    """Turn sending off, cancel what was queued and end every session. True if it was on."""
    Ledger(workspace.database).cancel_unsent("restored from a backup")
    workspace.database.execute(
        "UPDATE invitations SET state = 'unconfirmed' WHERE state = 'sending'"
    )
    workspace.database.execute("DROP TABLE IF EXISTS sessions")
    path = workspace.path / layout.SETTINGS
    if not path.exists():
        return False
    content = path.read_bytes()
    try:
        settings = tomlkit.parse(content.decode("utf-8-sig"))
        if not settings.get("delivery", {}).get("send"):
            return False
        settings.get("delivery", {})["send"] = False
        path.write_bytes(tomlkit.dumps(settings).encode())
    except (ValueError, AttributeError):
        # The file is invalid, and must not start sending on the day that it is mended.
        path.write_bytes(
            b"Restored from a backup: check delivery.send, then delete this line.\n" + content
        )
    return True
