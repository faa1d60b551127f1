"""Saving a fitted responder, with its members and its log, as arrays and JSON."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.responders.base import Responder
from whoknows.responders.data.entities import Array
from whoknows.responders.data.log import Log, unpack_graph
from whoknows.responders.registry import as_spec, create, models_in
from whoknows.specs import Spec
from whoknows.store.models import load_manifest, load_model, save_model

KIND = "responder"
VERSION = 1


def save(responder: Responder, folder: Path | str) -> None:
    """Write a fitted responder to a folder. It holds the ids and labels it was trained on."""
    log = responder.log
    responder.complete()
    names, arrays = log.pack_graph()

    def describe(model: Responder, path: str, parent: Log | None) -> dict[str, Any]:
        rows = {} if model.log is parent else model.log.pack_rows()
        arrays.update({f"{path}.rows.{name}": array for name, array in rows.items()})
        arrays.update({f"{path}.{name}": array for name, array in model.arrays.items()})
        members = [
            describe(member, f"{path}-{place}", model.log)
            for place, member in enumerate(model.members)
        ]
        return {
            "spec": model.spec | {"model": as_spec(model)["model"]},
            "seed": model.seed,
            "rows": {name: f"{path}.rows.{name}" for name in rows},
            "arrays": {name: f"{path}.{name}" for name in model.arrays},
            "members": members,
        }

    manifest = {
        "kind": KIND,
        "version": VERSION,
        "labels": {"binary": log.binary, "scale": log.scale, "ranked_for": log.ranked_for},
        "responder": describe(responder, "model", None),
        "names": names,
    }
    save_model(folder, manifest, arrays)


def is_saved(folder: Path | str) -> bool:
    """Say whether a folder holds a responder."""
    try:
        return load_manifest(folder).get("kind") == KIND
    except WhoknowsError:
        return False


def load(folder: Path | str) -> Responder:
    """Read a responder that `save` wrote."""
    manifest, arrays = load_model(folder)
    if manifest.get("kind") != KIND:
        raise WhoknowsError(f"The model in {folder} is not a responder.")
    if manifest["version"] != VERSION:
        raise WhoknowsError(f"The responder in {folder} is from a later release: upgrade whoknows.")

    def stored(places: dict[str, str]) -> dict[str, Any]:
        return {name: arrays[place] for name, place in places.items()}

    def rebuild(entry: dict[str, Any], parent: Log) -> Responder:
        _refuse_imports(entry["spec"], folder)
        log = replace(parent, **stored(entry["rows"])) if entry["rows"] else parent
        learned: dict[str, Array] = stored(entry["arrays"])
        model = create(entry["spec"], entry["seed"])
        model.restore(log, learned, [rebuild(member, log) for member in entry["members"]])
        return model

    top, labels = manifest["responder"], manifest["labels"]
    whole = Log(
        graph=unpack_graph(manifest["names"], arrays),
        binary=labels["binary"],
        scale=tuple(labels["scale"]),
        ranked_for=labels["ranked_for"],
        **stored(top["rows"]),
    )
    return rebuild(top, whole)


def _refuse_imports(spec: Spec, folder: Path | str) -> None:
    """Like a pickle, a manifest that could name any module could run any code."""
    for name in models_in(spec):
        module, colon, _ = name.partition(":")
        if colon and module not in sys.modules:
            raise WhoknowsError(
                f"The model in {folder} needs {name}: import that module before loading it, "
                "or install the class as an entry point and train it under that name."
            )
