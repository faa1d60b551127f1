from datetime import timedelta

import pytest

from whoknows.data.posts import Answer, Question
from whoknows.data.times import utc
from whoknows.routers.live.explaining.reasons import NO_EVIDENCE, NOTHING_KNOWN


@pytest.fixture(scope="module")
def router(posts, fitted):
    at = posts[-1].created_at - timedelta(days=3)
    thread = {"author": "someone", "created_at": at}
    later = at + timedelta(hours=1)
    return fitted(
        [
            *posts,
            Question(
                id="a", title="Installing on a toaster", body="It burns, thanks all!", **thread
            ),
            Answer(id="a", question_id="a", author="tom", created_at=later, body="Thanks all"),
            Question(
                id="b", title="Stout tastes of coffee after aging", url="https://x/b", **thread
            ),
            Answer(id="b", question_id="b", author="bea", created_at=later, mentions=["tom"]),
            Answer(
                id="c",
                question_id="a",
                author="cy",
                created_at=later,
                body="Load the xhci_hcd driver",
            ),
            Question(
                id="d", title="Merger with Globex", tags=["merger"], visibility="staff", **thread
            ),
            Answer(
                id="d", question_id="d", author="di", created_at=later, body="Globex signs soon"
            ),
            Question(id="e", title="Tidy up", paths=["lib/codec/flac.c"], **thread),
            Answer(id="e", question_id="e", author="ed", created_at=later),
        ]
    )


def expert(router, person, **question):
    (found,) = router.route(Question(**question), only=[person]).people
    return found


@pytest.mark.parametrize(
    ("person", "question", "reason"),
    [
        ("bea", {"title": "Why does my stout taste of coffee?"}, "answered the similar “Stout"),
        ("tom", {"title": "Why does my stout taste of coffee?"}, "was called into the similar “St"),
        ("someone", {"title": "Why does my stout taste of coffee?"}, "started the similar “Stout"),
        ("cy", {"title": "xhci_hcd hangs"}, "wrote about “xhci_hcd” in “Installing on a toaster”"),
        ("tom", {"title": "Mine burns"}, "answered “Installing on a toaster”, whose text mentions"),
        ("ed", {"paths": ["lib/codec/ogg.c"]}, "answered “Tidy up”, which also changed lib"),
    ],
)
def test_the_first_reason_is_the_evidence_on_the_subject(router, person, question, reason):
    assert expert(router, person, **question).reasons[0].startswith(reason)


def test_the_thread_is_linked_and_presence_comes_last_with_its_date(router):
    found = expert(router, "bea", title="Stout that tastes of coffee")
    assert (found.link, found.cited) == ("https://x/b", ["b"])
    assert found.reasons[-1] == f"last active on {found.last_active:%Y-%m-%d}"


@pytest.mark.parametrize("title", ["thanks all!", "Feeding axolotls"])
def test_with_no_resemblance_it_says_that_nothing_is_known(router, title):
    assert expert(router, "tom", title=title).reasons[0] == NO_EVIDENCE
    assert router.route(Question(title=title)).notices == [NOTHING_KNOWN]


def test_no_reason_rests_on_a_restricted_thread(router):
    found = expert(router, "di", title="Merger with Globex", tags=["merger"], author="someone")
    assert (found.reasons[:-1], found.cited, found.link) == ([NO_EVIDENCE], [], None)


def test_an_answer_too_old_to_be_matched_is_still_found_by_its_title(fitted):
    records = []
    for n in range(800):
        at, name = utc("2024-01-01") + timedelta(hours=n), "Kafka" if n < 300 else "Other"
        records.append(Question(id=n, title=f"{name} w{n}x", created_at=at))
        records.append(Answer(id=n, question_id=n, author="kay" if n else "old", created_at=at))
    assert expert(fitted(records), "old", title="Kafka lag").reasons[0] == "answered “Kafka w0x”"
