"""Which files in a workspace's folder are its own, and keeping other files apart from them."""

from pathlib import Path

from whoknows.errors import WhoknowsError

DATABASE = "workspace.db"
SETTINGS = "whoknows.toml"
TOKEN = "token"
HISTORY, MODELS, CACHE, DOWNLOADS = "history", "models", "cache", "downloads"
SCRATCH = "import.tmp"
IMPORT_LOCK = "import.lock"
LOCKS = (IMPORT_LOCK, "serve.lock", "sync.lock")
DATABASE_FILES = tuple(DATABASE + ending for ending in ("", "-wal", "-shm", "-journal"))
OWN = (*DATABASE_FILES, *LOCKS, SETTINGS, TOKEN, HISTORY, MODELS, CACHE, DOWNLOADS, SCRATCH)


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
