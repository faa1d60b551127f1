import numpy as np
import pytest
from scipy.special import expit, softmax

from tests.responders.planted import planted
from whoknows.errors import WhoknowsError
from whoknows.responders.models.neural.match_srnn import match_scores
from whoknows.responders.models.neural.training import jax
from whoknows.responders.registry import create

SHAPES = {
    "embeddings": (6, 3),
    "tensor": (2, 3, 3),
    "linear": (2, 3, 2),
    "tensor_bias": (2,),
    "gates": (8, 14),
    "gate_bias": (14,),
    "candidate": (8, 2),
    "candidate_bias": (2,),
    "score": (2,),
    "bias": (),
}


def plain_score(w, first, second):
    h = np.zeros((len(first) + 1, len(second) + 1, 2))
    for i, u in enumerate(w["embeddings"][first], 1):
        for j, v in enumerate(w["embeddings"][second], 1):
            s = u @ w["tensor"] @ v + u @ w["linear"][0] + v @ w["linear"][1] + w["tensor_bias"]
            s, earlier = np.maximum(s, 0), [h[i, j - 1], h[i - 1, j], h[i - 1, j - 1]]
            gates = np.concatenate([*earlier, s]) @ w["gates"] + w["gate_bias"]
            reset = expit(gates[:6]) * np.concatenate(earlier)
            new = np.tanh(np.append(reset, s) @ w["candidate"] + w["candidate_bias"])
            h[i, j] = np.sum(softmax(gates[6:].reshape(4, 2), axis=0) * [*earlier, new], axis=0)
    return h[-1, -1] @ w["score"] + w["bias"]


def test_matches_the_recurrence_written_as_loops_whatever_the_padding():
    rng = np.random.default_rng(0)
    weights = {name: rng.normal(size=shape) for name, shape in SHAPES.items()}
    first, second = np.array([[1, 2, 3, 4], [5, 0, 0, 0]]), np.array([[2, 5, 0, 0], [4, 4, 1, 0]])
    expected = [
        plain_score(weights, a[a > 0], b[b > 0]) for a, b in zip(first, second, strict=True)
    ]
    np.testing.assert_allclose(jax.jit(match_scores)(weights, first, second), expected, atol=1e-3)


def test_says_so_when_there_is_no_text():
    log = planted(rows=20)
    with pytest.raises(WhoknowsError, match="needs a characters column"):
        create("match-srnn", text="characters").fit(log)
