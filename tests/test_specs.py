import pytest

from whoknows.specs import format_spec, parse_spec, split_models


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        (" TCTE-QR ", {"model": "tcte-qr"}),
        ("tcte-qr:window=week:factors=3", {"model": "tcte-qr", "window": "week", "factors": 3}),
        ("my.module:Mine", {"model": "my.module:Mine"}),
        ("mine:Mine:rate=0.5:fast=true", {"model": "mine:Mine", "rate": 0.5, "fast": True}),
        ("svd++:weights=[1, 2]", {"model": "svd++", "weights": [1, 2]}),
        ("bm25:half_life_days=null", {"model": "bm25", "half_life_days": None}),
    ],
)
def test_a_description_is_read_and_written_back(text, spec):
    assert parse_spec(text) == spec
    settings = {key: value for key, value in spec.items() if key != "model"}
    assert parse_spec(format_spec(spec["model"], settings)) == spec


def test_models_are_split_at_commas_outside_lists():
    assert split_models("a, b:sizes=[1,2],,a,c") == ["a", "b:sizes=[1,2]", "c"]
