"""Saved models: NumPy arrays beside a JSON manifest, never a pickle."""

import json
import tempfile
import tokenize
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from whoknows.errors import WhoknowsError
from whoknows.store.files import checksum, flush_folder, is_intact, remove_own

FORMAT = 1
MANIFEST = "manifest.json"
LOCK = ".lock"
_ARRAYS = "arrays-"
#: What `mkdtemp` makes of that prefix.
_ARRAYS_FOLDERS = _ARRAYS + "[a-z0-9_]" * 8
_CONTENTS = {"folder": str, "arrays": list, "model": dict}


def save_model(
    folder: Path | str, manifest: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Write a model. A reader, or a crash, meets the old model or the new one, whole."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / LOCK):
        fresh = Path(tempfile.mkdtemp(prefix=_ARRAYS, dir=folder))
        try:
            fresh.chmod(folder.stat().st_mode)
            checksums = {}
            for name, array in arrays.items():
                np.save(fresh / f"{name}.npy", array, allow_pickle=False)
                checksums[name] = checksum(fresh / f"{name}.npy")
            contents = {"format": FORMAT, "folder": fresh.name, "arrays": list(arrays)}
            text = json.dumps(contents | {"checksums": checksums, "model": manifest}, indent=1)
            (fresh / MANIFEST).write_text(text + "\n", encoding="utf-8")
            flush_folder(fresh)
        except BaseException:
            _remove_arrays(fresh)
            raise
        (fresh / MANIFEST).replace(folder / MANIFEST)
        for old in set(folder.glob(f"{_ARRAYS}*")) - {fresh}:
            _remove_arrays(old)


def load_manifest(folder: Path | str) -> dict[str, Any]:
    """The manifest of a saved model, without its arrays."""
    return _contents(Path(folder))["model"]


def load_model(
    folder: Path | str, *, thorough: bool = False
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Read a model, or raise `WhoknowsError` if it is missing or damaged.

    Its arrays are mapped, and writing to them leaves the files as they are. `thorough` checks
    every byte, also of large files that have not been modified.
    """
    folder = Path(folder)
    while True:
        contents = _contents(folder)
        try:
            names = contents["arrays"]
            return contents["model"], {n: _array(folder, contents, n, thorough) for n in names}
        except (
            OSError,
            ValueError,
            EOFError,
            TypeError,
            LookupError,
            tokenize.TokenError,
        ) as error:
            # Unless another process has just saved a newer model, the files are damaged.
            if _contents(folder) == contents:
                raise WhoknowsError(f"The model in {folder} is damaged: {error}") from error


def saved_models(root: Path) -> list[Path]:
    """The folders under `root` that `save_model` has written to."""
    return sorted({arrays.parent for arrays in root.rglob(_ARRAYS_FOLDERS) if arrays.is_dir()})


def model_files(folder: Path) -> list[Path]:
    """The files that make up a saved model, with the listing of their checksums last."""
    return [*sorted((folder / _contents(folder)["folder"]).glob("*.npy")), folder / MANIFEST]


def remove_model(folder: Path) -> None:
    """Delete a saved model, and nothing else that is in its folder."""
    (folder / MANIFEST).unlink(missing_ok=True)
    for arrays in list(folder.glob(_ARRAYS_FOLDERS)):
        _remove_arrays(arrays)
    remove_own(folder, [folder / LOCK])


def _remove_arrays(folder: Path) -> None:
    remove_own(folder, [*folder.glob("*.npy"), folder / MANIFEST])


def _array(folder: Path, contents: dict[str, Any], name: str, thorough: bool) -> np.ndarray:
    file = folder / contents["folder"] / f"{name}.npy"
    # The first release wrote no checksums.
    if "checksums" in contents and not is_intact(
        file, contents["checksums"][name], folder / MANIFEST, thorough=thorough
    ):
        raise ValueError(f"{file.name} has changed since it was saved.")
    return np.asarray(np.load(file, mmap_mode="c"))


def _contents(folder: Path) -> dict[str, Any]:
    try:
        contents = json.loads((folder / MANIFEST).read_bytes())
        version = contents["format"]
    except OSError as error:
        raise WhoknowsError(f"{folder} holds no saved model.") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise WhoknowsError(f"{folder} holds no saved model, or a damaged one.") from error
    if version != FORMAT:
        raise WhoknowsError(f"The model in {folder} has format {version}: upgrade whoknows.")
    if not all(isinstance(contents.get(key), kind) for key, kind in _CONTENTS.items()):
        raise WhoknowsError(f"The model in {folder} is damaged: its manifest is incomplete.")
    return contents
