import csv
from dataclasses import replace

import polars as pl

from tests.dispatch.forum import EAGER
from whoknows.data.posts import Answer, Person, Question
from whoknows.data.times import from_micros
from whoknows.dispatch.settings.file import settings_path, update_settings
from whoknows.store.service.ledger import Invitation, Ledger, wall_clock


def test_init_never_overwrites(whoknows, tmp_path):
    path = settings_path(tmp_path / "new")
    assert whoknows("init", "-w", path.parent, "--json").json == {"settings": str(path)}
    path.write_text(edited := path.read_text().replace("per_day = 3", "per_day = 1"))
    assert "left as it is" in whoknows("init", "-w", path.parent).err
    assert path.read_text() == edited


def test_contacts_and_a_persons_settings(whoknows, workspace, tmp_path):
    workspace.put([Person(id="x", handle="Ada")])
    (table := tmp_path / "contacts.csv").write_text(
        "handle,email\nada,a@example.org\nbob,b@x.org\n"
    )
    imported = whoknows("contacts", table, "-w", workspace.path, "--json").json
    assert imported == {"people": 1, "skipped": {"unknown person": 1}}

    def person(*arguments):
        return whoknows("person", *arguments, "-w", workspace.path, "--json")

    person("@ada", "--opt-out", "--mute", "Tax, law", "--away-until", "2031-01-01")
    settings = person("x", "--away-until", "").json
    assert (settings["opted_out"], settings["muted_tags"]) == (True, ["tax", "law"])
    assert settings["away_until"] is None
    assert "Nobody here has" in person("adda", "--opt-out").err


def test_the_ledger_shows_a_dry_run_but_exports_only_labels(whoknows, workspace, tmp_path):
    update_settings(workspace.path, {"policy": EAGER})
    workspace.put([Question(id="q", title="Hm", created_at=from_micros(wall_clock()))])
    assert "3 recorded" in whoknows("serve", "--once", "-w", workspace.path).err
    assert whoknows("ledger", "-w", workspace.path).out.count("recorded") == 3
    assert "Invitations: 3 recorded" in whoknows("status", "-w", workspace.path).out

    sent = Invitation(question="=1+1", person="7", created_at=1, sent_at=1, state="sent")
    for one in (sent, replace(sent, person="8", answered_at=2, reasons=("@SUM(A1)",))):
        Ledger(workspace.database).add(one)
    whoknows("ledger", "--out", out := tmp_path / "labels.parquet", "-w", workspace.path)
    assert pl.read_parquet(out).select("person", "label").rows() == [("7", 0), ("8", 1)]
    whoknows("ledger", "--all", "--out", out := tmp_path / "all.csv", "-w", workspace.path)
    rows = list(csv.DictReader(out.read_text().splitlines()))
    assert (len(rows), rows[0]["question"], rows[0]["reasons"]) == (5, "'=1+1", "'@SUM(A1)")


def test_simulate_keeps_to_the_caps_and_says_what_it_cannot_know(whoknows, workspace, tmp_path):
    arguments = ["simulate", "--models", "recent", "-w", workspace.path, "--json"]
    arguments += ["--from", "2024-11-15", "--set", "calibrate=false", "--set"]
    outcome = whoknows(*arguments, "per_day=1", "--out", out := tmp_path / "invitations.csv")
    capped, uncapped = outcome.json["rows"]
    assert capped["busiest_day"] == 1 < uncapped["busiest_day"]
    assert 0 < capped["hits"] < capped["invitations"]
    written, people = pl.read_csv(out), outcome.json["people"]
    assert (written.columns, len(written)) == (
        ["question", "person", "time"],
        capped["invitations"],
    )
    assert people[0]["name"] and people[0]["invitations"] == capped["busiest"]
    trade = [one["invitations"] for one in outcome.json["thresholds"]]
    assert len(trade) == 4 and trade == sorted(trade, reverse=True) and trade[0] > trade[-1]
    assert "cannot show what an invitation would have changed" in outcome.err
    assert "no setting called per_dya" in whoknows(*arguments, "per_dya=1").err


def test_status_names_a_doubtful_name(whoknows, workspace):
    workspace.put([Person(id="x", name="Ann Lee")])
    update_settings(workspace.path, {"policy": {"never": ["Ann Lee", "Bo Lee"]}})
    said = whoknows("status", "-w", workspace.path).err
    assert '"Ann Lee" matches no id or handle, and is taken as the name of x' in said
    assert 'paused. In policy.never, "Bo Lee" matches no id or handle.' in said


def test_mentions_are_exported_as_invitations(whoknows, workspace, tmp_path):
    asked = Question(id="q", author="a", created_at="2024-01-01", tags=["x"], mentions=["b", "c"])
    workspace.put([asked, Answer(id="r", question_id="q", author="c", created_at="2024-01-02")])
    whoknows("ledger", "--mentions", "--out", out := tmp_path / "m.parquet", "-w", workspace.path)
    rows = pl.read_parquet(out).filter(question="q").select("person", "label", "tags").rows()
    assert rows == [("b", 0, ["x"]), ("c", 1, ["x"])]
