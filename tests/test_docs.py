"""The docs' examples run, their commands exist, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import polars as pl
import pytest
import typer

import whoknows
from whoknows.cli.main import app
from whoknows.cli.reference import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def text(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.DOTALL | re.MULTILINE)


def pages_with(language):
    found = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", found, ids=[page.stem for page in found])


def test_the_command_reference_is_current():
    assert text(ROOT / "docs" / "cli.md") == reference()


def test_every_public_name_is_documented_and_importable():
    for name in whoknows.__all__:
        assert getattr(whoknows, name).__doc__
        assert re.search(rf"\b{name}\b", text(ROOT / "docs" / "python.md")), name


@pages_with("python")
def test_python_examples_run(page, tmp_path, monkeypatch, history):
    """They find a synthetic community in the default workspace, and an invitation log."""
    monkeypatch.chdir(tmp_path)
    whoknows.import_posts(history)
    log = pl.DataFrame([{"qid": n // 5, "uid": n % 7, "label": int(n % 7 < 2)} for n in range(100)])
    questions = pl.DataFrame({"qid": range(20), "tags": ["a", "b"] * 10})
    names = {
        "log": log,
        "pairs": log.drop("label"),
        "questions": questions,
        "new_questions": questions,
    }
    given = set(names)
    for block in blocks(page, "python"):
        exec(block.replace("2017-", "2024-").replace("2018-", "2025-"), names)  # physics's dates
    assert set(names) - given - {"__builtins__"}


@pages_with("sh")
def test_shell_examples_are_valid_commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    for words in (shlex.split(line, comments=True) for line in lines):
        if words[:1] == ["whoknows"]:
            command, arguments = typer.main.get_command(app), words[1:]
            while hasattr(command, "commands"):
                command = command.commands[arguments.pop(0)]
            assert not command.make_context("whoknows", arguments).args


@pytest.mark.parametrize("page", PAGES, ids=[page.stem for page in PAGES])
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_architecture_page_names_real_code():
    paths = re.findall(r"`(\w+/[\w/.]*)`", text(ROOT / "docs" / "architecture.md"))
    assert len(paths) > 20
    assert [path for path in paths if not (ROOT / "src" / "whoknows" / path).exists()] == []
