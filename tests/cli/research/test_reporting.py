import re
from html.parser import HTMLParser

import polars as pl
import pytest

from whoknows.api.operating.simulating import simulate_in_full
from whoknows.api.research.evaluating import evaluate
from whoknows.data.history import History
from whoknows.dispatch.settings.file import update_settings

MARKUP = '</text></svg><script>alert("$x^$")</script>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.links, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.elements.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def report(whoknows, workspace, tmp_path):
    def write(history=None, *more, site=None):
        if history is not None:
            with workspace.staging():
                workspace.publish(history, site)
        path = tmp_path / "out" / "report.html"
        outcome = whoknows(
            "report", "-w", workspace.path, "--out", path, "--json", "--no-simulate", *more
        )
        assert outcome.json == {"report": str(path)}
        return Page(path)

    return write


def test_the_report_opens_with_the_backtests_figures_and_needs_no_network(report, workspace):
    page = report(None, "--studies")
    live = evaluate("live", workspace=workspace.path).row(0, named=True)
    assert f"solved it {live['p@3']:.0%} of the time with three invitations" in page.text
    assert f"95% interval {live['p@5_low']:.0%} to {live['p@5_high']:.0%}" in page.text
    assert "(Table 6)" in page.text
    assert "Finding the specialist" in page.text
    assert not re.search(r"\blive\b", page.text)
    assert page.elements.count("svg") == 2 * 7  # each for a desktop and a phone
    assert all(link.startswith("#") for link in page.links)


def test_markup_in_tags_names_and_the_site_stays_text(report, history):
    marked = History.of(
        history.questions.with_columns(
            pl.col("tags").list.eval("<i>$" + pl.element() + "$^漢" + MARKUP)
        ),
        history.answers,
        history.people.with_columns(name=pl.lit(MARKUP)),
    )
    page = report(marked, "--models", "recent,tcte-qr", site=MARKUP)
    assert not {"script", "i"} & set(page.elements)
    assert page.text.count(MARKUP) > 20
    assert "1. <i>$" in page.text


def test_a_forum_with_no_tags_or_marks_gets_categories_and_replies(report, history):
    questions = history.questions.with_columns(category=pl.col("tags").list.first())
    forum = History.of(questions.drop("tags", "accepted_id"), history.answers.drop("score"))
    page = report(forum, "--models", "recent,indegree")
    assert "include someone who replied" in page.text
    assert "each category is a topic" in page.text


def test_a_tiny_site_with_no_labels_at_all_still_gets_a_report(report, history):
    page = report(
        History.of(history.questions.head(12).drop("tags", "title", "body"), history.answers),
        "--models=recent",
        "--studies",
    )
    assert "There are no topics" in page.text
    assert "The studies are left out" in page.text
    assert "There is too little to judge" in page.text
    assert "too few to judge by" in page.text
    assert not re.search(r"\b(\d+%) to \1", page.text)


def test_a_folder_is_not_a_file(whoknows, workspace, tmp_path):
    outcome = whoknows("report", "-w", workspace.path, "--out", tmp_path)
    assert outcome.status == 1
    assert "is a folder" in outcome.err


def test_restricted_tags_are_not_named(report, history):
    secret = pl.col("tags").list.contains("postgres")
    questions = history.questions.with_columns(visibility=pl.when(secret).then(pl.lit("staff")))
    page = report(History.of(questions, history.answers), "--models=recent")
    assert ("postgres" in page.text, "git" in page.text) == (False, True)


def test_each_number_of_invitations_has_its_own_best_rival(report, workspace):
    models = "indegree,recent,tcte-qr,t-bger"
    rivals = evaluate(models, workspace=workspace.path).tail(3)
    page = report(None, "--models", models)
    for k, word in ((3, "three"), (5, "five")):
        best = rivals[f"p@{k}"].max()
        said = re.search(f"With {word}, the best alternative is (\\S+), at {best:.0%}", page.text)
        assert rivals.row(by_predicate=pl.col("model") == said[1], named=True)[f"p@{k}"] == best


def test_a_team_of_three_has_no_busiest_five(report, history):
    answers = history.answers.with_columns(author="p" + (pl.col("id").hash() % 3).cast(pl.String))
    page = report(History.of(history.questions, answers), "--models=recent")
    assert "Only 3 really answered" in page.text
    assert "busiest five" not in page.text


def test_it_says_what_the_policy_would_send_and_to_whom(report, workspace):
    update_settings(workspace.path, {"policy": {"calibrate": False, "wait_minutes": 0}})
    window = {"start": "2024-11-01", "until": "2024-12-01"}
    page = report(None, "--simulate", "--from", window["start"], "--until", window["until"])
    simulated = simulate_in_full(**window, thresholds=(), plain=False, workspace=workspace.path)
    row, busiest = simulated.rows.row(0, named=True), simulated.people.row(0, named=True)
    assert f"This workspace's policy would have sent {row['invitations']:,} direct" in page.text
    assert (
        f"{row['solvers_reached'] / row['solved']:.0%} of the {row['solved']} solved" in page.text
    )
    hard, reached = row["unanswered_after_a_day"], row["unanswered_reached"]
    assert f"{reached / hard:.0%}of the {hard} still unanswered" in page.text
    assert busiest["name"] in page.text.partition("Who would be asked")[2].partition("How good")[0]
