"""The ranker: a small network from a person's features to a score and a chance of answering."""

from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any, Self

import numpy as np

from whoknows.errors import WhoknowsError
from whoknows.jit.decorators import kernel
from whoknows.routers.live.features.columns import NAMES
from whoknows.store.models import load_model, save_model

SCORE, ANSWERS = 0, 1
SHIPPED = Path(str(resources.files(__package__))) / "weights"

# OpenBLAS spreads a larger product over threads, which then spin and halve the service's speed.
# One shortlist is therefore multiplied in blocks.
_ONE_THREAD, _FEW_ROWS = 2**18, 1024


@dataclass
class Network:
    """Dense layers with ReLUs between them, and where the weights came from.

    Inputs are clipped to the range met in training, so that a community far larger or smaller
    than any of those is treated like the nearest.
    """

    weights: list[np.ndarray]
    biases: list[np.ndarray]
    #: The least, mean, standard deviation and greatest value of each input.
    inputs: np.ndarray
    #: For each site trained on: its `site`, the times `from` and `until`, and some `landmarks`.
    trained_on: list[dict[str, Any]] = field(default_factory=list)
    #: The embedding model whose features the weights expect.
    embeddings: str | None = None

    def standardise(self, inputs: np.ndarray) -> np.ndarray:
        """Inputs as the first layer takes them."""
        standard = np.empty_like(inputs)
        _standardise(inputs, self.inputs, standard)
        return standard

    def ignore(self, columns: np.ndarray) -> None:
        """Hold these inputs at their means."""
        self.inputs[0, columns] = self.inputs[3, columns] = self.inputs[1, columns]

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

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """For each row of inputs, its `SCORE` and the log odds that the person `ANSWERS`."""
        return self.activations(self.standardise(inputs))[-1]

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
            raise WhoknowsError("These weights are for other features: run `whoknows train` again.")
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


@kernel
def _standardise(inputs: np.ndarray, ranges: np.ndarray, standard: np.ndarray) -> None:
    for row in range(len(inputs)):
        for column in range(inputs.shape[1]):
            value = min(max(inputs[row, column], ranges[0, column]), ranges[3, column])
            standard[row, column] = (value - ranges[1, column]) / ranges[2, column]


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
    return np.exp(-np.logaddexp(0, -log_odds))
