"""Predictions kept on disk, so that a model is trained once however many blends it is in."""

import hashlib
import json
import os
import tempfile
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from whoknows.responders.data.entities import Array


@cache
def _code_digest() -> str:
    """A digest of the responders' source, so that no change to a model meets its old results."""
    files = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


@dataclass(frozen=True)
class Remembered:
    """A model's predictions for a log's unlabelled pairs, and the CPU seconds that they cost."""

    predictions: Array
    seconds: float


@dataclass(frozen=True)
class PredictionCache:
    """A folder of predictions. It holds numbers only, and can be deleted at any time."""

    folder: Path

    def _path(self, key: Any) -> Path:
        text = json.dumps([_code_digest(), key], sort_keys=True)
        return self.folder / f"{hashlib.sha256(text.encode()).hexdigest()[:32]}.npz"

    def get(self, key: Any) -> Remembered | None:
        """Return what was stored under a JSON value, unless it is missing or damaged."""
        try:
            with self._path(key).open("rb") as file, np.load(file) as stored:
                return Remembered(stored["predictions"], float(stored["seconds"]))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None

    def put(self, key: Any, remembered: Remembered) -> None:
        """Store predictions. A folder that cannot be written to only loses the saving."""
        try:
            # The folder may lie in a workspace that does not exist yet, and those are private.
            for folder in (*reversed(self.folder.parents), self.folder):
                folder.mkdir(mode=0o700, exist_ok=True)
            handle, name = tempfile.mkstemp(dir=self.folder, suffix=".part")
            with os.fdopen(handle, "wb") as file:
                np.savez(file, predictions=remembered.predictions, seconds=remembered.seconds)
            Path(name).replace(self._path(key))
        except OSError:
            return
