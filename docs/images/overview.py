"""Draws overview.png: the first page, after six weeks of sending in a synthetic community.

python -m docs.images.overview
"""

import os
import shutil
import tempfile
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import polars as pl
from PIL import Image
from playwright.sync_api import sync_playwright

from tests.receivers import http_receiver
from tests.server.process import TOKEN, on_a_thread
from whoknows.api.operating.importing import import_posts
from whoknows.api.operating.service import Service
from whoknows.data import synthetic
from whoknows.data.history import History
from whoknows.data.posts import Answer, Question
from whoknows.data.times import DAY, HOUR, from_micros, micros
from whoknows.dispatch.settings.file import update_settings
from whoknows.server.app import create_app

END = micros(synthetic.END) - 2 * DAY
START, STEP = END - 42 * DAY, 2 * HOUR


@contextmanager
def six_weeks_on(folder):
    """A service that was given the last weeks post by post. Its invitations changed nothing."""
    history, is_old = synthetic.generate(8_000), pl.col("created_at") < from_micros(START)
    questions, answers = history.questions, history.answers
    old = History.of(questions.filter(is_old), answers.filter(is_old), history.people)
    import_posts(old, workspace=folder, site=synthetic.SITE)
    unmarked = questions.drop("accepted_id", "accepted_at")
    posts = [Question(**row) for row in unmarked.filter(~is_old).collect().to_dicts()]
    posts += [Answer(**row) for row in answers.filter(~is_old).collect().to_dicts()]
    os.environ["WHOKNOWS_WEBHOOK_SECRET"] = "for a receiver on loopback"
    with http_receiver() as receiver:
        settings = {
            "delivery": {"send": True, "channels": ["webhook"]},
            "webhook": {"url": receiver.url},
            "server": {"public_url": "https://whoknows.example"},
            "policy": {"hold_back": 0.2},
        }
        update_settings(folder, settings)
        now = START
        service = Service(folder, clock=lambda: now)
        while (now := now + STEP) < END:
            service.workspace.put(p for p in posts if now - STEP <= micros(p.created_at) < now)
            service.step()
        yield service


def main():
    with (
        tempfile.TemporaryDirectory() as scratch,
        six_weeks_on(Path(scratch) / "workspace") as service,
        on_a_thread(create_app(service, TOKEN)) as port,
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1120, "height": 846},
            extra_http_headers={"authorization": f"Bearer {TOKEN}"},
        )
        page.goto(f"http://127.0.0.1:{port}/")
        picture = Image.open(BytesIO(page.screenshot())).convert("RGB").quantize(128)
    picture.save(Path(__file__).with_suffix(".png"), optimize=True)


if __name__ == "__main__":
    main()
