"""Saved models: NumPy arrays beside a JSON manifest, never a pickle."""

import json
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from whoknows.errors import WhoknowsError
from whoknows.store.files import flush_folder

FORMAT = 1
MANIFEST = "manifest.json"
_ARRAYS = "arrays-"


def save_model(
    folder: Path | str, manifest: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Write a model. A reader, or a crash, meets the old model or the new one, whole."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        fresh = Path(tempfile.mkdtemp(prefix=_ARRAYS, dir=folder))
        try:
            fresh.chmod(folder.stat().st_mode)
            for name, array in arrays.items():
                np.save(fresh / f"{name}.npy", array, allow_pickle=False)
            contents = {"format": FORMAT, "folder": fresh.name, "arrays": list(arrays)}
            text = json.dumps(contents | {"model": manifest}, indent=1)
            (fresh / MANIFEST).write_text(text + "\n", encoding="utf-8")
            flush_folder(fresh)
        except BaseException:
            shutil.rmtree(fresh, ignore_errors=True)
            raise
        (fresh / MANIFEST).replace(folder / MANIFEST)
        for old in set(folder.glob(f"{_ARRAYS}*")) - {fresh}:
            shutil.rmtree(old, ignore_errors=True)


def load_manifest(folder: Path | str) -> dict[str, Any]:
    """The manifest of a saved model, without its arrays."""
    return _contents(Path(folder))["model"]


def load_model(folder: Path | str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Read a model. Its arrays are mapped, and writing to them leaves the files as they are."""
    folder = Path(folder)
    while True:
        contents = _contents(folder)
        try:
            return contents["model"], {
                name: np.asarray(
                    np.load(folder / contents["folder"] / f"{name}.npy", mmap_mode="c")
                )
                for name in contents["arrays"]
            }
        except (OSError, ValueError, EOFError) as error:
            # Unless another process has just saved a newer model, the files are damaged.
            if _contents(folder) == contents:
                raise WhoknowsError(f"The model in {folder} is damaged: {error}") from error


def _contents(folder: Path) -> dict[str, Any]:
    try:
        contents = json.loads((folder / MANIFEST).read_bytes())
        version = contents["format"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise WhoknowsError(f"{folder} holds no saved model.") from error
    if version != FORMAT:
        raise WhoknowsError(f"The model in {folder} has format {version}: upgrade whoknows.")
    return contents
