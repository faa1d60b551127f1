"""Which files in a workspace's folder are its own, and keeping other files apart from them."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from whoknows.errors import WhoknowsError

DATABASE = "workspace.db"
SETTINGS = "whoknows.toml"
TOKEN = "token"
HISTORY, MODELS, CACHE, DOWNLOADS = "history", "models", "cache", "downloads"
SCRATCH = "import.tmp"
IMPORT_LOCK = "import.lock"
SERVE_LOCK = "serve.lock"
LOCKS = (IMPORT_LOCK, SERVE_LOCK, "sync.lock")
DATABASE_FILES = tuple(DATABASE + ending for ending in ("", "-wal", "-shm", "-journal"))
OWN = (*DATABASE_FILES, *LOCKS, SETTINGS, TOKEN, HISTORY, MODELS, CACHE, DOWNLOADS, SCRATCH)

#: What may be in a folder before it becomes a workspace: what an operator prepares, what a failed
#: first import leaves, and what file systems and Git put into empty folders.
_HARMLESS = {*DATABASE_FILES, *LOCKS, SETTINGS, TOKEN, DOWNLOADS}
_HARMLESS |= {"lost+found", ".DS_Store", ".gitkeep", ".gitignore"}
_NAMES_SHOWN = 3


def claim_folder(folder: Path) -> None:
    """Make a new or empty folder a workspace's, with an empty database file."""
    check_output(folder, folder=True)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    others = {path.name for path in folder.iterdir()} - _HARMLESS
    # The `invites` commands need no workspace, and keep their predictions here.
    if [path.name for path in (folder / CACHE).glob("*")] == ["responders"]:
        others.remove(CACHE)
    # Another process may have made the workspace a moment ago.
    if others and not (folder / DATABASE).exists():
        raise WhoknowsError(
            f"{folder} holds other things ({some_of(others)}): a workspace needs a folder of "
            "its own, so name a new or empty one with -w."
        )
    with suppress(FileExistsError):
        (folder / DATABASE).touch(mode=0o600, exist_ok=False)
    make_private(folder)


def release_folder(folder: Path, *, with_folder: bool) -> None:
    """Clear up after a workspace that was never used. A download stays, so that it can resume."""
    (folder / IMPORT_LOCK).unlink(missing_ok=True)
    for emptied in (folder / DOWNLOADS, folder / HISTORY, *[folder] * with_folder):
        with suppress(OSError):
            emptied.rmdir()


def some_of(names: Collection[str]) -> str:
    """The first few of some names, for a message."""
    return ", ".join(sorted(names)[:_NAMES_SHOWN]) + ", ..." * (len(names) > _NAMES_SHOWN)


def make_private(folder: Path) -> None:
    """Let only the owner read a workspace. A folder that it shares with other files stays open."""
    names = {path.name for path in folder.iterdir()}
    own = [folder / name for name in names.intersection(OWN)]
    for path in own if names - {*OWN, *_HARMLESS} else [folder, *own]:
        # A mounted volume may belong to someone else.
        with suppress(OSError):
            path.chmod(path.stat().st_mode & 0o700)


def check_output(out: Path | str, *inputs: Path | str | None, folder: bool = False) -> Path:
    """Refuse a place to write that is an input, or is among any workspace's own files.

    `folder` says that `out` is to be a folder. Call it before the work, and before writing.
    """
    path = Path(out)
    if path.exists() and path.is_dir() != folder:
        found, wanted = ("file", "folder") if folder else ("folder", "file")
        raise WhoknowsError(f"{out} is a {found}: name a {wanted} to write.")
    given = (Path(one) for one in inputs if one is not None)
    if path.is_file() and any(one.exists() and path.samefile(one) for one in given):
        raise WhoknowsError(f"{out} is an input, and would be overwritten: choose another file.")
    real = path.resolve()
    for step in (real, *real.parents):
        # Some file systems ignore case.
        if step.name.lower() in OWN and (step.parent / DATABASE).exists():
            raise WhoknowsError(
                f"{out} is among the files of the workspace {step.parent}: choose another place."
            )
    return path
