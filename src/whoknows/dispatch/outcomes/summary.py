"""The service's status in words, for the terminal and the page alike."""

from collections.abc import Mapping
from typing import Any


def counted(counts: Mapping[str, int]) -> str:
    """Counts as a phrase, the largest first."""
    ordered = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return ", ".join(f"{count:,} {name}" for name, count in ordered) or "none"


def sentences(status: Mapping[str, Any]) -> dict[str, str]:
    """A line under each heading."""
    return {
        "People with an address": f"{status['contacts']:,}",
        "Questions": counted(status["questions"]),
        "Invitations": counted(status["invitations"]),
        "Places in digests": counted(status["digests"]),
        "Outcomes": counted(status["outcomes"]),
        "People whom a dry run would have asked": _dry_run(status["dry_run"]),
        "People passed over": counted(status["skipped"]),
        "Least chance worth a message": _threshold(status["calibration"]),
        "Ranking by willingness": _willingness(status["willingness"]),
        "Measured effect": _effect(status["effect"]),
    }


def _dry_run(outcomes: Mapping[str, int]) -> str:
    if not (total := sum(outcomes.values())):
        return "none"
    waiting = outcomes.get("pending", 0)
    return f"{outcomes.get('answered', 0):,} of {total:,} answered anyway" + (
        f"; {waiting:,} still have time" if waiting else ""
    )


def _threshold(calibration: Mapping[str, Any]) -> str:
    threads = calibration["threads"]
    source = f"fitted to {threads:,} earlier threads" if threads else "not fitted to this site yet"
    return f"{calibration['min_probability']:.1%}, with chances {source}"


def _willingness(verdict: Mapping[str, Any]) -> str:
    if verdict["gain"] is None:
        return f"off, since {verdict['labels']:,} outcomes are too few to test it on"
    return (
        f"{'on' if verdict['on'] else 'off'}; on the latest of {verdict['labels']:,} outcomes it "
        f"changes log loss by {-verdict['gain']:+.4f} ± {verdict['standard_error']:.4f}"
    )


def _effect(effect: Mapping[str, Any]) -> str:
    invited, held, rate, hours = (
        effect[key] for key in ("invited", "held_back", "answer_rate", "mean_hours")
    )
    if rate is None:
        return "not known yet; it needs policy.hold_back, and three days for the answers"
    return (
        f"{invited['answer_rate']:.0%} of {invited['questions']:,} questions with invitations "
        f"were answered, against {held['answer_rate']:.0%} of {held['questions']:,} held back "
        f"(95% interval {100 * rate['low']:+.0f} to {100 * rate['high']:+.0f} points); the mean "
        f"wait changed by {hours['value']:+.1f} hours ({hours['low']:+.1f} to {hours['high']:+.1f})"
    )
