"""Twenty `kill -9`s under concurrent writes, with a real SMTP server and webhook receiver.

    python -m benchmarks.service_crashes

It fails if a post, a setting, an invitation or a digest is lost, a cap or an opt-out is broken,
someone gets two digests, or a message comes thrice.
"""

import tempfile
from pathlib import Path

from tests.server.crashing import crash_and_check
from whoknows.api.operating.importing import import_posts
from whoknows.data import synthetic

KILLS = 20

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "workspace"
        import_posts(synthetic.generate(2_000), site=synthetic.SITE, workspace=folder)
        survived = crash_and_check(folder, KILLS)
    print("| Kills | Posts | Settings | Invitations | Digests | Twice | Unconfirmed | Never came |")
    print("|--:|--:|--:|--:|--:|--:|--:|--:|")
    print("|", " | ".join(f"{count:,}" for count in (KILLS, *vars(survived).values())), "|")
