"""Importing a large Slack export, Zulip archive and mbox.

    python -m benchmarks.chat_exports MESSAGES.parquet

writes a table of messages in each of the three formats, imports each in a process of its own, and
checks that every thread and message arrives.
"""

import html
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from email.utils import format_datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

Threads = list[list[dict[str, Any]]]


def write_slack(threads: Threads, path: Path) -> None:
    """One channel, with a file for each day."""
    days = defaultdict(list)
    for thread in threads:
        stamps = [f"{row['created_at'].timestamp():.0f}.{row['number']:06d}" for row in thread]
        for row, ts in zip(thread, stamps, strict=True):
            message = {"ts": ts, "thread_ts": stamps[0], "user": f"U{row['person']}"}
            profile = {"name": row["author"], "real_name": row["author"]}
            text = html.escape(row["body"], quote=False)
            days[row["created_at"].date()].append(message | {"text": text, "user_profile": profile})
    (path / "help").mkdir(parents=True)
    (path / "channels.json").write_text('[{"id": "C1", "name": "help"}]')
    for day, messages in days.items():
        (path / "help" / f"{day}.json").write_text(json.dumps(messages))


def write_zulip(threads: Threads, path: Path) -> None:
    """One channel, with a file for each topic."""
    (path / "1-help").mkdir(parents=True)
    for thread in threads:
        messages = [
            {
                "id": row["number"],
                "content": f"<p>{html.escape(row['body'])}</p>",
                "sender_full_name": row["author"],
                "timestamp": int(row["created_at"].timestamp()),
            }
            for row in thread
        ]
        (path / "1-help" / f"topic.20{thread[0]['number']}.json").write_text(json.dumps(messages))


def write_mbox(threads: Threads, path: Path) -> None:
    """Each reply quotes the message before it."""
    with path.open("w", encoding="utf-8") as file:
        for thread in threads:
            reference = quote = ""
            for row in thread:
                file.write(
                    f"From - {row['created_at']:%c}\n"
                    f"From: {row['author']} <{row['person']}@x.test>\n"
                    f"Date: {format_datetime(row['created_at'])}\nSubject: A question\n"
                    f"Message-ID: <{row['number']}@x.test>\n{reference}\n{row['body']}\n{quote}\n"
                )
                reference = f"In-Reply-To: <{row['number']}@x.test>\n"
                quote = "".join(f"> {line}\n" for line in row["body"].splitlines())


def main(table: str) -> None:
    """Print each import's time and peak memory."""
    rows = pl.read_parquet(table).sort("created_at").with_row_index("number")
    rows = rows.select(
        "number",
        "thread_id",
        pl.col("created_at").dt.replace_time_zone("UTC"),
        pl.col("author", "body").fill_null("unknown"),
        person=pl.col("author").rank("dense").fill_null(0),
    )
    threads = [part.to_dicts() for part in rows.partition_by("thread_id")]
    print(f"{len(threads):,} threads, {len(rows):,} messages")
    with TemporaryDirectory() as folder:
        for write in (write_slack, write_zulip, write_mbox):
            name = write.__name__.removeprefix("write_")
            write(threads, export := Path(folder, name))
            command = ["-m", "whoknows", "import", export, "-w", f"{export}.workspace", "--json"]
            start = time.perf_counter()
            with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE) as process:
                assert process.stdout is not None
                counts = json.load(process.stdout)
                usage = os.wait4(process.pid, 0)[2]
            assert (counts["questions"], counts["answers"]) == (
                len(threads),
                len(rows) - len(threads),
            )
            print(
                f"{name}: {time.perf_counter() - start:.1f} s, {usage.ru_utime:.1f} s of CPU, "
                f"{usage.ru_maxrss >> 10:,} MB"
            )


if __name__ == "__main__":
    main(sys.argv[1])
