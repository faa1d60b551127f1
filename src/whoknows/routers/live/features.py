"""The kernel that shortlists people for a question and describes each of them."""

import math

import numpy as np

from whoknows.data.times import DAY, HOUR
from whoknows.routers.live import tables as t
from whoknows.routers.live.columns import FEATURES
from whoknows.routers.live.compiling import inner, kernel
from whoknows.routers.live.containers import from_end
from whoknows.routers.live.credit import decay, harmonics
from whoknows.routers.live.shortlist import EVIDENCE, WORD_READ, gather, telling_terms
from whoknows.routers.live.tables import NONE, SITE, State
from whoknows.routers.live.tag_features import describe_tags
from whoknows.routers.ranking import top_k

_NEVER_DAYS = 3000.0
_LOOK_BACK = np.array([0, 1, 2, 5, 11])
_RHYTHMS = np.array(
    [
        # the sums and their number, period, look ahead, harmonics worth trusting, prior answers
        (t.CLOCK, 2 * t.HARMONICS, DAY, HOUR // 5, 6, 2),
        (t.CLOCK, 2 * t.HARMONICS, DAY, HOUR, 5, 2),
        (t.CLOCK, 2 * t.HARMONICS, DAY, 3 * HOUR, 3, 2),
        (t.CLOCK, 2 * t.HARMONICS, DAY, 8 * HOUR, 2, 2),
        (t.ASKED_CLOCK, 2 * t.FEWER_HARMONICS, DAY, 0, 4, 3),
        (t.WEEK_CLOCK, 2 * t.FEWER_HARMONICS, 7 * DAY, 4 * HOUR, 4, 10),
    ]
)
#: How many answers' worth of the site's average a person's own rates are blended with.
_PRIOR, _LIKING_PRIOR = 3.0, 7.0
_OWN_QUESTIONS = 4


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
def _describe_clock(own: np.ndarray, waves: np.ndarray, row: np.void) -> None:
    """How much of a person's answering falls in the coming hours, and at this time of the week."""
    for which in range(len(_RHYTHMS)):
        swing = 0.0
        for place in range(_RHYTHMS[which, 1]):
            swing += own[_RHYTHMS[which, 0] + place] * waves[which, place]
        row["rhythm"][which] = max(1.0 + swing / (own[t.SEASON] + _RHYTHMS[which, 5]), 0.0)


@inner
def _waves(now: int, waves: np.ndarray) -> None:
    """Weights that turn a person's harmonics into a smooth estimate of their density."""
    for which in range(len(_RHYTHMS)):
        period, ahead, sharpness = _RHYTHMS[which, 2], _RHYTHMS[which, 3], _RHYTHMS[which, 4]
        harmonics((now + ahead) % period / period, 2.0, waves[which])
        for place in range(2 * t.HARMONICS):
            waves[which, place] *= math.exp(-(((place // 2 + 1) / sharpness) ** 2))


@inner
def _liking(own: np.ndarray, site: np.ndarray, part: int, present: bool) -> float:
    """Their share of answers to questions that have a trait, or lack it, over the site's."""
    whole = t.SPAN_OF[part]
    usual = (site[part] + 1.0) / (site[whole] + 2.0)
    theirs = (own[part] + _LIKING_PRIOR * usual) / (own[whole] + _LIKING_PRIOR)
    return theirs / usual if present else max(1 - theirs, 0.0) / (1 - usual)


@inner
def _days_since(
    entries: np.ndarray, head: np.void, posts: np.ndarray, back: int, now: int
) -> float:
    if back >= head["size"]:
        return _NEVER_DAYS
    return min((now - posts[from_end(entries, head, back)]["at"]) / DAY, _NEVER_DAYS)


@inner
def _describe_presence(
    state: State, answerer: int, now: int, tags: np.ndarray, row: np.void
) -> None:
    entries, answered = state.entries, state.answered_lists[answerer]
    asked = state.asked_lists[state.answerers[answerer]["person"]]
    for place in range(len(_LOOK_BACK)):
        back = _LOOK_BACK[place]
        row["days_since"][place] = _days_since(entries, answered, state.answers, back, now)
    later = -1.0
    for back in range(min(answered["size"], _LOOK_BACK[-1] + 1)):
        days = _days_since(entries, answered, state.answers, back, now)
        # Answers in one sitting say less than as many on separate days.
        apart, off = min(2 * (days - later), 1.0), 16 * (days + 0.03 - np.floor(days + 0.53))
        lately, later = 1 / (1 + days / 7), days
        row["same_hour"] += lately / (1 + off * off)
        row["active_days"][0] += apart * lately * lately
        row["active_days"][1] += apart / (1 + days / 60)
    row["overdue"][0] = row["days_since"][0] * row["answers"][t.MONTH] / 30
    row["overdue"][1] = row["days_since"][0] * row["answers"][t.YEARS] / 720
    row["breadth"] = state.answerers[answerer]["tags"] / answered["size"]
    for back in range(min(asked["size"], _OWN_QUESTIONS)):
        question = state.questions[from_end(entries, asked, back)]
        for place in range(question["terms"], question["terms"] + question["tags"]):
            for tag in tags:
                if tag["term"] == state.question_terms[place]:
                    row["asked_alike"] += tag["weight"] / (3 + (now - question["at"]) / (10 * DAY))
    row["total"], row["asked"] = answered["size"], asked["size"]
    row["days_answering"] = _days_since(entries, answered, state.answers, answered["size"] - 1, now)
    row["days_since_asked"] = _days_since(entries, asked, state.questions, np.int64(0), now)
    row["days_since_seen"] = min(row["days_since"][0], row["days_since_asked"])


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
def _word_windows(state: State, words: np.ndarray, now: int, windows: np.ndarray) -> None:
    """For each word, how many answers were read, and the half-life that best fits their ages."""
    for which in range(len(words)):
        head = state.term_lists[words[which]["term"]]
        read = min(head["size"], WORD_READ)
        days = _days_since(state.entries, head, state.answers, read // 2, now)
        windows[which, 0], windows[which, 1] = read, t.MONTH + (days > 45) + (days > 200)


@inner
def _describe_words(found: np.void, windows: np.ndarray, row: np.void) -> None:
    """Naive Bayes over the words: their answers on each, against what their activity predicts."""
    bold = cautious = 1.0
    for which in range(len(windows)):
        count = found["by_word"][which]
        expected = windows[which, 0] * row["site_share"][windows[which, 1]]
        bold *= (count + 0.5) / (expected + 0.5)
        cautious *= (count + 3.0) / (expected + 3.0)
    row["word_lift"][0], row["word_lift"][1] = min(bold, 1e9), min(cautious, 1e9)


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
    row["site_replies"] = (site[t.MONTH] + 1.5) / (site[t.ASKED] + 1.0)
    row["reply_rate"] = own[t.MONTH] / (site[t.ASKED] + 1.0)
    row["site_surge"][0] = site[1] * 28 / (site[t.WEEK] + 1.0)
    row["site_surge"][1] = site[t.WEEK] * 17 / (site[t.SEASON] + 1.0)
    row["days_since_asker"], row["novice_fit"] = _NEVER_DAYS, 1.0
    if asker >= 0:
        asked = state.asked_lists[asker]
        row["asker_posts"][0] = asked["size"]
        row["asker_posts"][1] = state.answered_lists[state.answerer_of[asker]]["size"]
        days = _days_since(state.entries, asked, state.questions, np.int64(0), now)
        row["days_since_asker"] = days
    if asker != NONE:
        row["novice_fit"] = _liking(own, site, np.int64(t.NOVICE), row["asker_posts"][0] == 0)


@inner
def _fetch(state: State, evidence: np.ndarray, chosen: np.ndarray, features: np.ndarray) -> None:
    """Touch each person's rows in tight loops, so that the waits for memory overlap.

    What is read goes into a feature that is written again later, or the compiler would drop it.
    """
    entries, answers = state.entries, state.answers
    for place in range(len(chosen)):
        answerer, touched = evidence[chosen[place]]["answerer"], 0.0
        own, answered = state.answerers[answerer], state.answered_lists[answerer]
        for column in range(0, t.SUMS, 8):
            touched += own["sums"][column]
        touched += state.asked_lists[own["person"]]["size"] + entries[answered["start"]]
        features[place]["total"] = touched + entries[answered["start"] + answered["size"] - 1]
    for place in range(len(chosen)):
        answered, times = state.answered_lists[evidence[chosen[place]]["answerer"]], 0
        for back in range(_LOOK_BACK[-1] + 1):
            times += answers[from_end(entries, answered, min(back, answered["size"] - 1))]["at"]
        features[place]["asked"] = times + answers[entries[answered["start"]]]["at"]


@kernel
def describe(
    state: State,
    terms: np.ndarray,
    tag_count: int,
    title_words: int,
    traits: int,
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
        if asker >= 0 and evidence[place]["answerer"] == state.answerer_of[asker]:
            merit[place] = -np.inf
    merit[0] = -np.inf  # that row sums up everyone
    chosen = np.empty(size + len(wanted), np.int32)
    chosen = chosen[: top_k(merit, order, len(order), chosen)]

    own, site = np.empty(t.SUMS), np.empty(t.SUMS)
    waves = np.empty((len(_RHYTHMS), 2 * t.HARMONICS))
    _waves(now, waves)
    windows = np.empty((len(words), 2), np.int64)
    _word_windows(state, words, now, windows)
    _sums_at(state.answerers[SITE], now, site)

    people, features = np.empty(len(chosen), np.int32), np.zeros(len(chosen), FEATURES)
    kept = np.empty(len(chosen), EVIDENCE)
    _fetch(state, evidence, chosen, features)
    for place in range(len(chosen)):
        found, row = evidence[chosen[place]], features[place]
        answerer = np.int64(found["answerer"])
        people[place], kept[place] = state.answerers[answerer]["person"], found
        _sums_at(state.answerers[answerer], now, own)
        _describe_record(own, site, row)
        _describe_clock(own, waves, row)
        row["style_fit"][0] = row["style_fit"][1] = 1.0
        for trait in range(t.TRAITS if traits != NONE else 0):
            present = traits >> trait & 1 == 1
            row["style_fit"][min(trait, 1)] *= _liking(own, site, t.TRAIT + trait, present)
        _describe_presence(state, answerer, now, tags, row)
        _describe_words(found, windows, row)
        _describe_evidence(found, evidence[0], row)
        _describe_question(state, tags, len(words), asker, now, own, site, row)
        row["promise"] = promise[chosen[place]]
    describe_tags(state.cell_index, state.cells, kept, tags, related, site, now, features)
    return people, features, kept
