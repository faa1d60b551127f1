"""Writing that survives a crash."""

import os
from pathlib import Path


def flush_folder(folder: Path) -> None:
    """Force a folder's files, and its own entry, onto the disk before anything points at it."""
    # Only POSIX systems can open a folder to flush it.
    folders = [folder, folder.parent] if os.name == "posix" else []
    for path in [*folder.iterdir(), *folders]:
        descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
