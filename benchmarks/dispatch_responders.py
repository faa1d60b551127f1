"""The responders on real invitations: the mentions and review requests of two communities.

    python -m benchmarks.dispatch_responders DATA WORKSPACES

Each learns from the earliest 70% and is tested on the rest, as the service tests it.
"""

import sys

from benchmarks.dispatch_communities import workspace_of
from whoknows.dispatch.outcomes import willingness
from whoknows.dispatch.outcomes.labels import as_invitations
from whoknows.dispatch.outcomes.mentions import mention_rows
from whoknows.metrics.pointwise import auc, log_loss
from whoknows.responders.registry import create
from whoknows.store.workspace import Workspace

RESPONDERS = ("tag-rate", "logistic", "bias", "svd", "svd++", "asvd-bi", "fm")

if __name__ == "__main__":
    print("| Community | Responder | AUC | Log loss | Gain in the service's test | Used |")
    print("|---|---|--:|--:|--:|---|")
    for name in ("bitcoin", "rust-chat"):
        history = Workspace(workspace_of(name, *sys.argv[1:3])).history()
        rows = mention_rows(history).drop_nulls("label")
        earlier, later = rows[: int(0.7 * len(rows))], rows[int(0.7 * len(rows)) :]
        rate = earlier["label"].mean()
        print(
            f"| {name} | the base rate, {rate:.0%} ({len(rows):,} invitations) | .500 "
            f"| {log_loss(later['label'], [rate] * len(later)):.3f} | | |"
        )
        for responder in RESPONDERS:
            model = create(responder).fit(as_invitations(earlier, history))
            chances = model.predict(later, as_invitations(later, history).questions)
            verdict = willingness.learn(rows, history, responder)
            print(
                f"| | `{responder}` | {auc(later['label'], chances):.3f} "
                f"| {log_loss(later['label'], chances):.3f} "
                f"| {verdict.gain:.3f} ± {verdict.standard_error:.3f} "
                f"| {'yes' if verdict.on else 'no'} |",
                flush=True,
            )
