"""Sentence embeddings from an ONNX model, by name or from a folder (the `embeddings` extra)."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from whoknows.errors import WhoknowsError, require
from whoknows.parallel import cores

#: The model that the shipped weights were trained with.
SHIPPED_MODEL = "all-MiniLM-L6-v2"
#: A unit vector's parts are stored as whole multiples of 1 / SCALE.
SCALE = 400.0

_ONNX_EXPORT = "Xenova/all-MiniLM-L6-v2"
_ONNX_FILES = ("onnx/model.onnx", "model.onnx")
_BODY_CHARACTERS = 400
_BATCH = 32


def canonical(model: str) -> str:
    """One spelling for each model: a short name for the shipped one, a full path for a folder."""
    if Path(model).is_dir():
        return str(Path(model).resolve())
    return SHIPPED_MODEL if model.lower().split("/")[-1] == SHIPPED_MODEL.lower() else model


def sentence(title: str | None, body: str | None) -> str:
    """The text of a question that is embedded."""
    return f"{title or ''} {(body or '')[:_BODY_CHARACTERS]}".strip()


def encode(model: str, sentences: Sequence[str]) -> np.ndarray:
    """One vector of bytes for each sentence. An empty sentence gets zeros."""
    encoder = _encoder(model)
    vectors = np.zeros((len(sentences), encoder.embedding_size), np.int8)
    # Sentences of like length share a batch, so that little time goes on padding.
    rows = [row for row, text in enumerate(sentences) if text]
    rows.sort(key=lambda row: len(sentences[row]))
    embedded = encoder.embed([sentences[row] for row in rows], batch_size=_BATCH)
    for row, vector in zip(rows, embedded, strict=True):
        vectors[row] = np.clip(np.rint(vector * SCALE), -127, 127)
    return vectors


@cache
def _encoder(model: str) -> Any:
    embedding = require("fastembed", "embeddings").TextEmbedding
    described = require("fastembed.common.model_description", "embeddings")
    folder = Path(model) if Path(model).is_dir() else _download(model)
    file = next((name for name in _ONNX_FILES if (folder / name).exists()), None)
    if file is None or not (folder / "config.json").exists():
        raise WhoknowsError(
            f"The model {model} needs a config.json and {' or '.join(_ONNX_FILES)}."
        )
    pooling = folder / "1_Pooling" / "config.json"
    first_token = pooling.exists() and json.loads(pooling.read_bytes()).get(
        "pooling_mode_cls_token"
    )
    embedding.add_custom_model(
        name := f"whoknows/{model}",
        pooling=described.PoolingType.CLS if first_token else described.PoolingType.MEAN,
        normalization=True,
        sources=described.ModelSource(hf=model),
        dim=json.loads((folder / "config.json").read_bytes())["hidden_size"],
        model_file=file,
    )
    return embedding(name, specific_model_path=str(folder), threads=cores())


def _download(model: str) -> Path:
    hub = require("huggingface_hub", "embeddings")
    repository = _ONNX_EXPORT if model == SHIPPED_MODEL else model
    files = [*_ONNX_FILES, "*config.json", "tokenizer.json", "special_tokens_map.json"]
    if isinstance(config := hub.try_to_load_from_cache(repository, "tokenizer.json"), str):
        folder = Path(config).parent
        if any((folder / name).exists() for name in _ONNX_FILES):
            return folder
    try:
        return Path(hub.snapshot_download(repository, allow_patterns=files))
    except (OSError, ValueError) as error:
        raise WhoknowsError(f"Cannot fetch the model {model} from huggingface.co.") from error
