import csv
from dataclasses import replace

import polars as pl

from whoknows.api.operating.service import Service
from whoknows.data.posts import Person, Question
from whoknows.data.times import from_micros
from whoknows.dispatch.settings.file import settings_path, update_settings
from whoknows.store.service.ledger import Invitation, Ledger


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
    update_settings(workspace.path, {"policy": {"wait_minutes": 0, "batch_minutes": 0}})
    service = Service(workspace.path)
    workspace.put([Question(id="q", title="Hm", created_at=from_micros(service.clock()))])
    service.step()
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


def test_simulate_keeps_to_the_caps_and_says_what_it_cannot_know(whoknows, workspace):
    arguments = ["simulate", "--models", "recent", "-w", workspace.path, "--json", "--set"]
    outcome = whoknows(*arguments, "per_day=1")
    capped, uncapped = outcome.json["rows"]
    assert capped["busiest_day"] == 1 < uncapped["busiest_day"]
    assert 0 < capped["hits"] < capped["invitations"]
    assert "cannot show what an invitation would have changed" in outcome.err
    assert "no setting called per_dya" in whoknows(*arguments, "per_dya=1").err
