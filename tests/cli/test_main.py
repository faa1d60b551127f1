import os
import subprocess
import sys
from importlib import metadata

from whoknows import Person


def test_version(whoknows):
    assert whoknows("--version").out == f"whoknows {metadata.version('whoknows')}\n"


def test_help_lists_each_command_under_its_section(whoknows):
    words = [line.split()[0] for line in whoknows("--help").out.splitlines() if line.strip()]
    order = ["Routing:", "route", "Operating:", "serve", "Research:", "evaluate", "invites"]
    assert [word for word in words if word in order] == order


def test_a_name_that_the_locale_cannot_encode_is_written_as_utf_8(workspace, whoknows):
    route = ["route", "--title", "Why?", "--model", "recent", "-w", str(workspace.path)]
    workspace.put([Person(id=whoknows(*route, "--json").json["people"][0]["id"], name="李雷")])
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    out = subprocess.check_output([sys.executable, "-m", "whoknows", *route], env=environment)
    assert "李雷" in out.decode()
