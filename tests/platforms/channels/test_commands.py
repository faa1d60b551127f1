import pytest

from whoknows.platforms.channels.commands import command_in


@pytest.mark.parametrize(
    ("body", "command"),
    [
        ("/pass", "pass"),
        ("Pass.", "pass"),
        ("> Reply `/opt-out` to stop\n\n`/pass` - not my area, sorry", "pass"),
        ("@router-bot /snooze", "snooze"),
        ("opt out\r\n\r\nOn Monday you wrote:", "stop"),
        ("/STOP please", "stop"),
        ("Pass the flag to the compiler.", None),
        ("Stop the server first", None),
        ("/password resets are in the settings", None),
        ("/pass/through is the route", None),
        ("Use this:\n/pass", None),
        ("", None),
    ],
)
def test_commands_are_told_from_answers(body, command):
    assert command_in(body) == command
