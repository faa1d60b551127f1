"""The default policy on each community's test window: hits, load, reach and calibration.

    python -m benchmarks.dispatch_policy DATA WORKSPACES [COMMUNITY ...]

It leaves each one's direct invitations in WORKSPACES/COMMUNITY.csv.
"""

import sys
from pathlib import Path

from benchmarks.dispatch_communities import COMMUNITIES, workspace_of
from whoknows.api.operating.simulating import simulate_in_full

COLUMNS = {
    "Threads": "{questions:,}",
    "Threshold": "{min_probability:.1%}",
    "Invitations": "{invitations:,}",
    "Hits": "{hits:,}",
    "Specialist hits": "{specialist_hits:,}",
    "People": "{people:,}",
    "Busiest": "{busiest:,}",
    "Digests": "{digests:,}",
    "Unanswered after a day": "{unanswered_after_a_day:,}",
    "Of those, reached": "{reached:.0%}",
    "Calibration error": "{calibration_error:.3f}",
}

if __name__ == "__main__":
    data, folder, *names = sys.argv[1:]
    print(f"| Community | {' | '.join(COLUMNS)} |\n|---|{'--:|' * len(COLUMNS)}")
    for name in names or COMMUNITIES:
        _, start, until = COMMUNITIES[name]
        row = simulate_in_full(
            start=start,
            until=until,
            thresholds=(),
            plain=False,
            workspace=workspace_of(name, data, folder),
            out=Path(folder) / f"{name}.csv",
        ).rows.row(0, named=True)
        reached = row["unanswered_reached"] / row["unanswered_after_a_day"]
        cells = (cell.format(**row, reached=reached) for cell in COLUMNS.values())
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
