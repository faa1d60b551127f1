"""The kernel that shortlists people for a question and describes each of them."""

import math

import numpy as np

from whoknows.data.times import DAY, HOUR
from whoknows.routers.live import tables as t
from whoknows.routers.live.columns import FEATURES
from whoknows.routers.live.containers import allocating, from_end, inner, kernel, slot_of
from whoknows.routers.live.credit import cell_key, decay, is_weekend
from whoknows.routers.live.shortlist import EVIDENCE, gather, telling_terms
from whoknows.routers.live.tables import NONE, SITE, State
from whoknows.routers.ranking import top_k

_NEVER_DAYS = 3000.0
_LOOK_BACK = np.array([0, 1, 2, 5, 11])
_HOURS_AHEAD = np.array([0.5, 3.0, 8.0])
#: How many answers' worth of the site's average a person's own rates are blended with.
_PRIOR = 3.0
_TAG_PRIOR = 5.0
_SIZES = len(t.CELL_SPANS)


@inner
def _sums_at(answerer: np.void, now: int, sums: np.ndarray) -> None:
    """An answerer's sums, decayed to `now`."""
    for span in range(t.SPANS):
        sums[span] = decay(span, now - answerer["at"])
    # The counts hold the weights until the other sums have used them.
    for place in range(t.SUMS - 1, -1, -1):
        value = answerer["sums"][place] * sums[t.SPAN_OF[place]]
        sums[place] = value if place >= t.CLOCK else max(value, 0.0)


@inner
def _relative_rate(own: np.ndarray, site: np.ndarray, part: int) -> float:
    """A person's smoothed rate of something per answer, as a multiple of the site's."""
    whole = t.SPAN_OF[part]
    usual = (site[part] + 1e-3) / (site[whole] + 1.0)
    return (own[part] / usual + _PRIOR) / (own[whole] + _PRIOR)


@inner
def _describe_record(own: np.ndarray, site: np.ndarray, row: np.void) -> None:
    for span in range(t.SPANS):
        row["answers"][span] = own[span]
        row["site_share"][span] = own[span] / (site[span] + 1.0)
    row["fresh"][0], row["fresh"][1] = own[t.FRESH_WEEK], own[t.FRESH_SEASON]
    for place, part in enumerate((t.FRESH_SEASON, t.QUICK, t.FIRST, t.DELAY)):
        row["habit"][place] = _relative_rate(own, site, part)
    if site[t.WON_YEARS] > 1e-6:
        for place, part in enumerate((t.WON_MONTH, t.WON_SEASON, t.WON_YEARS)):
            row["won"][place] = own[part]
        row["win_rate"][0] = _relative_rate(own, site, t.WON_SEASON)
        row["win_rate"][1] = _relative_rate(own, site, t.WON_YEARS)
        row["win_rate"][2] = (own[t.WON_YEARS] + 1.0) / (own[t.LOST] + 1.0)
        row["site_marks"] = site[t.WON_YEARS] / (site[t.YEARS] + 1.0)
    if site[t.UPVOTED] > 1e-6:
        for place, part in enumerate((t.PRAISE_SEASON, t.PRAISE_YEARS, t.UPVOTED)):
            row["praise"][place] = _relative_rate(own, site, part)
        row["praise"][3] = own[t.DOWNVOTED] / (own[t.YEARS] + _PRIOR)
        row["site_scores"] = site[t.UPVOTED] / (site[t.YEARS] + 1.0)


@inner
def _describe_clock(
    own: np.ndarray, site: np.ndarray, now: int, waves: np.ndarray, row: np.void
) -> None:
    """How much of a person's answering falls in the coming hours, and on this kind of day."""
    for ahead in range(len(_HOURS_AHEAD)):
        swing = 0.0
        for place in range(2 * t.HARMONICS):
            swing += own[t.CLOCK + place] * waves[ahead, place]
        row["hour_fit"][ahead] = max(1.0 + swing / (own[t.SEASON] + 2.0), 0.0)
    usual = (site[t.WEEKEND] + 2.0) / (site[t.SEASON] + 7.0)
    theirs = (own[t.WEEKEND] + 8 * usual) / (own[t.SEASON] + 8)
    weekend = is_weekend(now + 2 * HOUR)
    row["day_fit"] = theirs / usual if weekend else max(1 - theirs, 0.0) / (1 - usual)


@allocating
def _waves(now: int) -> np.ndarray:
    """Weights that turn a person's harmonics into a Fejér estimate of their density."""
    waves = np.empty((len(_HOURS_AHEAD), 2 * t.HARMONICS))
    for ahead in range(len(_HOURS_AHEAD)):
        for harmonic in range(t.HARMONICS):
            angle = 2 * math.pi * (harmonic + 1) * (now % DAY + _HOURS_AHEAD[ahead] * HOUR) / DAY
            taper = 2 * (1 - (harmonic + 1) / (t.HARMONICS + 2))
            waves[ahead, 2 * harmonic] = taper * math.cos(angle)
            waves[ahead, 2 * harmonic + 1] = taper * math.sin(angle)
    return waves


@inner
def _days_since(
    entries: np.ndarray, head: np.void, posts: np.ndarray, back: int, now: int
) -> float:
    if back >= head["size"]:
        return _NEVER_DAYS
    return min((now - posts[from_end(entries, head, back)]["at"]) / DAY, _NEVER_DAYS)


@inner
def _describe_presence(state: State, answerer: int, now: int, row: np.void) -> None:
    entries, answered = state.entries, state.answered_lists[answerer]
    asked = state.asked_lists[state.answerers[answerer]["person"]]
    for place in range(len(_LOOK_BACK)):
        days = _days_since(entries, answered, state.answers, _LOOK_BACK[place], now)
        row["days_since"][place] = days
        if days < _NEVER_DAYS:
            hours_off = 24 * abs((days + 0.54) % 1 - 0.5)
            row["same_hour"] += 1 / (1 + (hours_off / 2) ** 2) / (1 + days / 7)
    row["total"], row["asked"] = answered["size"], asked["size"]
    row["days_answering"] = _days_since(entries, answered, state.answers, answered["size"] - 1, now)
    row["days_since_asked"] = _days_since(entries, asked, state.questions, np.int64(0), now)
    row["days_since_seen"] = min(row["days_since"][0], row["days_since_asked"])


@inner
def _cell_sums(
    index: np.ndarray, cells: np.ndarray, answerer: int, term: int, now: int, sums: np.ndarray
) -> int:
    """Write a cell's sums at `now` and return its row. Row 0, for no cell, is all zeros."""
    row = index[slot_of(index, cells, cell_key(answerer, np.int32(term)))]
    cell = cells[row]
    for size in range(_SIZES):
        left = decay(t.CELL_SPANS[size], now - cell["day"] * DAY) if row else 0.0
        sums[size] = cell["sums"][size] * left
    return row


@inner
def _describe_tags(
    state: State,
    answerer: int,
    now: int,
    tags: np.ndarray,
    related: np.ndarray,
    everyone: np.ndarray,
    own: np.ndarray,
    site: np.ndarray,
    counts: np.ndarray,
    row: np.void,
) -> None:
    """A person's record on the question's tags and on related ones, against everyone's.

    Lift is the share of their answers that carry a tag, over the share of all answers that do.
    """
    index, cells = state.cell_index, state.cells
    total = related_total = 0.0
    for tag in tags:
        total += tag["weight"]
    for tag in related:
        related_total += tag["weight"]
    for place in range(len(tags) + len(related)):
        tag = tags[place] if place < len(tags) else related[place - len(tags)]
        cell = cells[_cell_sums(index, cells, answerer, tag["term"], now, counts)]
        weight = tag["weight"] / (total if place < len(tags) else related_total)
        for size in range(_SIZES):
            span, count = t.CELL_SPANS[size], counts[size]
            share = count / (everyone[place, size] + 1.0)
            usual = (everyone[place, size] + 0.5) / (site[span] + 1.0)
            lift = (count / usual + _TAG_PRIOR) / (own[span] + _TAG_PRIOR)
            if place >= len(tags):
                if size:
                    row["related_lift"][size - 1] += weight * math.sqrt(lift)
                    row["related_share"] += weight * share / 2
                continue
            row["tag_answers"][size] += count
            row["tag_share"][size] += weight * share
            row["tag_share_most"][size] = max(row["tag_share_most"][size], share)
            row["tag_focus"][size] += weight * count / (own[span] + 1.0)
            row["tag_lift_most"][size] = max(row["tag_lift_most"][size], lift)
            # A lift of 0 on a rare tag says little: they had few chances to answer there.
            steady = (count + 0.5) / (own[span] * usual + 0.5)
            row["tag_lift"][size] = steady * (row["tag_lift"][size] if place else 1.0)
            least = row["tag_lift_least"][size] if place else steady
            row["tag_lift_least"][size] = min(least, steady)
            if size == _SIZES - 1:
                row["edge_tag_lift"][1] = lift
                if place == 0:
                    row["edge_tag_lift"][0] = lift
        if place < len(tags):
            row["tags_covered"] += weight * (cell["count"] > 0)
            row["tag_won"] += weight * cell["won"]


@inner
def _describe_evidence(found: np.void, total: np.void, row: np.void) -> None:
    row["lately"] = found["lately"] / (total["lately"] + 1e-9)
    for kind in range(3):
        share = found["alike"][kind] / (total["alike"][kind] + 0.1)
        row["alike"][kind], row["alike_share"][kind] = found["alike"][kind], share
        row["alike_lift"][kind] = share / (row["site_share"][t.SEASON] + 1e-3)
        very, lately = found["very_alike"][kind], found["alike_lately"][kind]
        row["very_alike_share"][kind] = very / (total["very_alike"][kind] + 0.01)
        row["alike_lately_share"][kind] = lately / (total["alike_lately"][kind] + 0.01)
        row["most_alike"][kind] = found["most_alike"][kind]
        row["best_alike"][kind] = total["most_alike"][kind]
    row["alike_today"], row["alike_won"] = found["alike_today"], found["alike_won"]
    row["helped"], row["helped_won"] = found["helped"], found["helped_won"]
    row["helped_share"] = found["helped"] / (total["helped"] + 1.0)
    row["helped_lately"], row["helped_last"] = found["helped_lately"], found["helped_last"]
    row["was_helped"] = found["was_helped"]


@inner
def _describe_question(
    state: State,
    tags: np.ndarray,
    words: int,
    asker: int,
    now: int,
    own: np.ndarray,
    site: np.ndarray,
    row: np.void,
) -> None:
    row["terms"][0], row["terms"][1] = len(tags), words
    if len(tags):
        row["tag_rarity"][0], row["tag_rarity"][1] = tags[0]["weight"], tags[-1]["weight"]
    row["site_answers"] = site[t.MONTH]
    row["site_surge"][0] = site[1] * 28 / (site[t.WEEK] + 1.0)
    row["site_surge"][1] = site[t.WEEK] * 17 / (site[t.SEASON] + 1.0)
    row["days_since_asker"], row["novice_fit"] = _NEVER_DAYS, 1.0
    if asker != NONE:
        asked = state.asked_lists[asker]
        row["asker_posts"][0] = asked["size"]
        row["asker_posts"][1] = state.answered_lists[state.answerer_of[asker]]["size"]
        days = _days_since(state.entries, asked, state.questions, np.int64(0), now)
        row["days_since_asker"] = days
        usual = (site[t.NOVICE] + 1.0) / (site[t.SEASON] + 2.0)
        theirs = (own[t.NOVICE] + 6 * usual) / (own[t.SEASON] + 6)
        row["novice_fit"] = max(1 - theirs, 0.0) / (1 - usual) if asked["size"] else theirs / usual


@kernel
def describe(
    state: State,
    terms: np.ndarray,
    tag_count: int,
    title_words: int,
    asker: int,
    now: int,
    size: int,
    wanted: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Shortlist `size` people, most promising first, after the distinct answerers `wanted`.

    `terms` has the question's tags, then its title words, then its body words. Returns the
    people's codes, their features and their evidence.
    """
    tags, words = telling_terms(state, terms, tag_count, title_words)
    evidence, promise, related = gather(state, tags, words, asker, now, wanted)
    # Ties go by the order of finding, which unlike a code does not depend on when posts arrived.
    order, merit = np.empty(len(evidence), np.int32), np.empty(len(evidence), np.float32)
    for place in range(len(evidence)):
        order[place], merit[place] = place, np.inf if place <= len(wanted) else promise[place]
        if asker != NONE and evidence[place]["answerer"] == state.answerer_of[asker]:
            merit[place] = -np.inf
    chosen = np.empty(size + len(wanted), np.int32)
    chosen = chosen[: top_k(merit, order, np.int64(0), chosen)]

    own, site, counts, waves = np.empty(t.SUMS), np.empty(t.SUMS), np.empty(_SIZES), _waves(now)
    _sums_at(state.answerers[SITE], now, site)
    everyone = np.empty((len(tags) + len(related), _SIZES))
    for place in range(len(everyone)):
        tag = tags[place] if place < len(tags) else related[place - len(tags)]
        _cell_sums(state.cell_index, state.cells, np.int64(SITE), tag["term"], now, everyone[place])

    people, features = np.empty(len(chosen), np.int32), np.zeros(len(chosen), FEATURES)
    kept = np.empty(len(chosen), EVIDENCE)
    for place in range(len(chosen)):
        found, row = evidence[chosen[place]], features[place]
        answerer = np.int64(found["answerer"])
        people[place], kept[place] = state.answerers[answerer]["person"], found
        _sums_at(state.answerers[answerer], now, own)
        _describe_record(own, site, row)
        _describe_clock(own, site, now, waves, row)
        _describe_presence(state, answerer, now, row)
        _describe_tags(state, answerer, now, tags, related, everyone, own, site, counts, row)
        _describe_evidence(found, evidence[0], row)
        _describe_question(state, tags, len(words), asker, now, own, site, row)
        row["promise"] = promise[chosen[place]]
    return people, features, kept
