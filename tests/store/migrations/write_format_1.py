"""Writes `format-1.zip`, a backup of a small synthetic workspace. Run it with the first release.

Unpacked, the backup is a workspace of format 1.
"""

import tempfile
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import polars as pl
from whoknows.api.service import Service
from whoknows.dispatch.settings_file import update_settings

import whoknows
from whoknows.data import synthetic
from whoknows.data.posts import Answer, Deletion, Person, Question
from whoknows.data.times import micros, utc

NOW = utc("2025-01-02")

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch) / "workspace"
    history = synthetic.generate(700, seed=1)
    numbered = history.questions.with_columns(title=pl.format("{} ({})", "title", "id"))
    whoknows.import_posts(
        replace(history, questions=numbered), workspace=folder, site="forum.example"
    )
    whoknows.train(workspace=folder)
    whoknows.train("recent", workspace=folder)
    update_settings(folder, {"policy": {"wait_minutes": 0, "batch_minutes": 0, "never": ["eve"]}})
    service = Service(folder, clock=lambda: micros(NOW))
    store, observe = service.workspace, service.community.observe
    asked = store.history().questions.collect().tail(2).to_dicts()
    earlier = NOW - timedelta(hours=1)
    observe(
        *(
            Question(
                id=f"live-{n}", author="asker", created_at=earlier, title=q["title"], tags=q["tags"]
            )
            for n, q in enumerate(asked)
        ),
        Person(id="5", handle="eve", name="Eve Adams"),
        Person(id="gone@example.org", name="Gone Person"),
        Question(id="staff", created_at=earlier, title="Salaries", visibility="staff"),
        Question(
            id="9001.0", author="5.0", created_at=earlier, title="Cafe\u0301", tags=["cafe\u0301"]
        ),
        Answer(id="9002", question_id="9001.0", author="gone@example.org", created_at=NOW),
        Question(id="1.0", created_at=earlier, title="Not the first question"),
    )
    service.step()
    reasons = [line for one in service.ledger.invitations() for line in one.reasons if "“" in line]
    titles = store.bulk().questions.select("id", "title").collect().rows()
    quoted = next(key for key, title in titles if f"“{title}”" in reasons[0])
    observe(Deletion(kind="question", id=quoted))
    service.desk.contacts.put("5", {"email": "eve@example.org"})
    service.desk.preferences.update("5", per_day=1)
    service.desk.preferences.opt_out("eve")
    whoknows.forget("gone@example.org", workspace=folder)
    whoknows.train("recent", workspace=folder)
    sending = {"delivery": {"send": True, "channels": ["webhook"]}}
    update_settings(folder, sending | {"webhook": {"url": "https://hooks.example/invite"}})
    print(quoted, dict(titles)[quoted], store.history().counts(), service.ledger.counts())
    whoknows.backup(Path(__file__).with_name("format-1.zip"), workspace=folder)
