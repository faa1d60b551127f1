import re
import tomllib

import pytest

from whoknows.dispatch.settings.file import read_settings, settings_path, template, update_settings
from whoknows.dispatch.settings.schema import Settings
from whoknows.errors import WhoknowsError


def test_the_template_holds_the_defaults_and_they_send_nothing(tmp_path):
    assert update_settings(tmp_path, {}) == read_settings(tmp_path) == Settings()
    assert not Settings().delivery.send
    assert tomllib.loads(template())["policy"] == {}
    assert Settings().server.host == "127.0.0.1"


def test_every_example_in_the_template_is_valid():
    switched_on = re.sub(r"(?m)^# (\w+ = )", r"\1", template())
    settings = Settings.model_validate(tomllib.loads(switched_on))
    assert settings.policy.experts == {"billing": ["17", "ada"]}


def test_a_new_value_takes_the_place_of_its_example(tmp_path):
    update_settings(tmp_path, {"email": {"host": "mail.test"}})
    expected = template().replace('# host = "smtp.example.org"', 'host = "mail.test"')
    assert settings_path(tmp_path).read_text() == expected


def test_an_update_keeps_the_operators_comments(tmp_path):
    settings_path(tmp_path).write_text(
        "\ufeff[policy]\r\nper_day = 2 # agreed in May\r\nallow = [17]"
    )
    settings = update_settings(tmp_path, {"policy": {"experts": {"C++": ["1"]}}})
    assert "# agreed in May" in settings_path(tmp_path).read_text()
    assert (settings.policy.allow, settings.policy.experts) == (["17"], {"c++": ["1"]})


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[policy]\nper_dya = 1", "no setting called policy.per_dya"),
        ("[policy]\nhold_back = 10", "policy.hold_back: input should be less than or equal to 1"),
        ("[policy\n", "not valid TOML.*line 1"),
        ("[delivery]\nsend = true", "channels is empty"),
        ('[delivery]\nchannels = ["email"]', "needs email.host and email.sender"),
        ('[server]\npublic_url = "example.org"', "beginning with https://"),
        ('[email]\npassword = "hunter2"', r"no setting called email.password\.$"),
    ],
)
def test_a_mistake_is_named_and_the_file_is_left_alone(tmp_path, text, complaint):
    settings_path(tmp_path).write_text(text)
    with pytest.raises(WhoknowsError, match=complaint):
        update_settings(tmp_path, {"policy": {"per_week": 1}})
    assert settings_path(tmp_path).read_text() == text
