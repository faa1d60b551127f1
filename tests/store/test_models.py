import json
import random
from contextlib import suppress

import numpy as np
import pytest

from whoknows.errors import WhoknowsError
from whoknows.store.models import MANIFEST, load_model, save_model


def test_a_failed_save_leaves_the_old_model(tmp_path):
    save_model(tmp_path, {"age": "old"}, {"x": np.arange(3)})
    with pytest.raises(ValueError, match="allow_pickle"):
        save_model(tmp_path, {"age": "new"}, {"x": np.array([object()])})
    manifest, arrays = load_model(tmp_path)
    arrays["x"][:] = 9
    assert (manifest, load_model(tmp_path)[1]["x"].tolist()) == ({"age": "old"}, [0, 1, 2])


def test_a_damaged_or_newer_model_is_refused(tmp_path):
    save_model(tmp_path, {}, {"x": np.arange(3)})
    next(tmp_path.glob("*/x.npy")).write_bytes(b"")
    with pytest.raises(WhoknowsError, match="damaged"):
        load_model(tmp_path)
    (tmp_path / MANIFEST).write_text(json.dumps({"format": 2}))
    with pytest.raises(WhoknowsError, match="upgrade"):
        load_model(tmp_path)


def test_any_damage_gives_an_error_or_the_true_arrays(tmp_path):
    save_model(tmp_path, {}, {"x": np.arange(30)})
    rng = random.Random(0)
    for file in (next(tmp_path.glob("*/x.npy")), tmp_path / MANIFEST):
        whole = file.read_bytes()
        for _ in range(200):
            place = rng.randrange(len(whole))
            file.write_bytes(
                whole[:place] + rng.randbytes(1) + whole[place + 1 :] * rng.randrange(2)
            )
            with suppress(WhoknowsError):
                assert load_model(tmp_path)[1]["x"].tolist() == list(range(30))
        file.write_bytes(whole)
