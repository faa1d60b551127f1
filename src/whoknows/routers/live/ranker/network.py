"""The ranker: a small network from a person's features to two scores and two chances."""

from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any, Self

import numpy as np

from whoknows.errors import WhoknowsError
from whoknows.jit.decorators import nogil_kernel
from whoknows.routers.live.features.shortlist import NAMES
from whoknows.store.models import load_model, save_model

#: The outputs: a score to rank answerers by, one to rank hand-offs by, the log odds that the person
#: answers, and the log odds that they are called in and come.
ANSWER_SCORE, HANDOFF_SCORE, ANSWER_ODDS, HANDOFF_ODDS = range(4)
OUTPUTS = 4
SHIPPED = Path(str(resources.files(__package__))) / "weights"
LEAST, MEAN, SPREAD, GREATEST = range(4)

# OpenBLAS spreads a larger product over threads, which then spin and halve the service's speed.
# One shortlist is therefore multiplied in blocks.
_ONE_THREAD, _FEW_ROWS = 2**18, 1024


class OtherFeatures(WhoknowsError):
    """Saved weights were trained on the features of another version."""


@dataclass
class Ranker:
    """Dense layers with ReLUs between them, and where the weights came from.

    Inputs are clipped to the range met in training, so that a community far larger or smaller
    than any of those is treated like the nearest.
    """

    weights: list[np.ndarray]
    biases: list[np.ndarray]
    #: The `LEAST`, `MEAN`, `SPREAD` (standard deviation) and `GREATEST` value of each input.
    inputs: np.ndarray
    #: For each site trained on: its `site`, the times `from` and `until`, and some `landmarks`.
    trained_on: list[dict[str, Any]] = field(default_factory=list)
    #: The embedding model whose features the weights expect.
    embeddings: str | None = None

    def standardise(self, inputs: np.ndarray, unit: float = 1.0) -> np.ndarray:
        """Rows of inputs, which count in `unit`s, as the first layer takes them."""
        standard = np.empty(inputs.shape, np.float32)
        _standardise(inputs, np.float32(unit), self.inputs, standard)
        return standard

    def ignore(self, columns: np.ndarray) -> None:
        """Hold these inputs at their means."""
        self.inputs[LEAST, columns] = self.inputs[GREATEST, columns] = self.inputs[MEAN, columns]

    def activations(self, standard: np.ndarray) -> list[np.ndarray]:
        """The input of each layer, and last the outputs."""
        layers = [standard]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            layer = _product(layers[-1], weight)
            layer += bias
            if weight is not self.weights[-1]:
                np.maximum(layer, 0, out=layer)
            layers.append(layer)
        return layers

    def __call__(self, inputs: np.ndarray, unit: float = 1.0) -> np.ndarray:
        """The outputs for each row of inputs."""
        return self.activations(self.standardise(inputs, unit))[-1]

    def saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The manifest and the arrays to save."""
        arrays = {"inputs": self.inputs}
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            arrays |= {f"weights_{layer}": weight, f"biases_{layer}": bias}
        manifest = {"layers": len(self.weights), "trained_on": self.trained_on}
        return manifest | {"embeddings": self.embeddings, "features": NAMES}, arrays

    @classmethod
    def from_saved(cls, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        """The inverse of `saved`."""
        if manifest.get("features") != NAMES:
            raise OtherFeatures("These weights are for other features: run `whoknows train` again.")
        layers = range(manifest["layers"])
        return cls(
            [np.array(arrays[f"weights_{layer}"]) for layer in layers],
            [np.array(arrays[f"biases_{layer}"]) for layer in layers],
            np.array(arrays["inputs"]),
            manifest["trained_on"],
            manifest["embeddings"],
        )

    def save(self, folder: Path | str) -> None:
        """Write the weights alone."""
        save_model(folder, *self.saved())

    @classmethod
    def load(cls, folder: Path | str = SHIPPED) -> Self:
        """Read weights: by default, those in the package."""
        return cls.from_saved(*load_model(folder))


@nogil_kernel
def _standardise(inputs: np.ndarray, unit: float, ranges: np.ndarray, standard: np.ndarray) -> None:
    least, mean, spread, greatest = ranges[LEAST], ranges[MEAN], ranges[SPREAD], ranges[GREATEST]
    for row in range(len(inputs)):
        raw, scaled = inputs[row], standard[row]
        for column in range(len(raw)):
            value = min(max(np.float32(raw[column]) * unit, least[column]), greatest[column])
            scaled[column] = (value - mean[column]) / spread[column]


def _product(rows: np.ndarray, weight: np.ndarray) -> np.ndarray:
    block = _ONE_THREAD // weight.size
    if not block < len(rows) <= _FEW_ROWS:
        return rows @ weight
    product = np.empty((len(rows), weight.shape[1]), np.result_type(rows, weight))
    for start in range(0, len(rows), block):
        np.matmul(rows[start : start + block], weight, out=product[start : start + block])
    return product


def probability(log_odds: np.ndarray) -> np.ndarray:
    """The logistic function, in a form that cannot overflow."""
    return (1 + np.tanh(log_odds / 2)) / 2
