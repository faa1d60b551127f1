import pytest

from whoknows.data.history import History
from whoknows.data.posts import Question
from whoknows.dispatch.estimates.wording import cues_of, may_be_notice

NOTICES = [
    ("We're hiring: senior backend engineer", "Apply here. Questions? Write to us."),
    ("Meeting notes, 3 March", "We discussed the crash in the parser."),
    ("meeting 2021.02.02", None),
    ("[ANN] Version 4.2", "This fixes many bugs."),
    ("Thanks all!", "That was a great year. https://example.org/?a=1"),
    (None, "thanks all!"),
    ("Parser 2.1 released!", "It no longer fails on tabs."),
    ("Looking for a senior Rust developer", "Remote, full time."),
    ("Notes from Tuesday's call", "Present: everyone."),
    ("Thank you, everyone", "The bug is gone."),
    ("[users] Unsubscribe", ""),
]
QUESTIONS = [
    ("How do I export meeting notes", None),
    ("Is 4.2 released?", None),
    ("Memory is never released", None),
    ("Newsletter form is blank", "Is that known?"),
    ("Unsubscribe link leads nowhere", None),
    ("Cron job fails on Mondays", None),
    ("Thanks, and one more thing", "Where is the log?"),
    ("Welcome screen is blank", "It stays white."),
    ("Hiring board: mirror the status column", "I want it in two places."),
    ("Cross compiling for musl", "I have set the target."),
    ("如何导出数据", None),
    (None, None),
]


@pytest.mark.parametrize(("title", "body"), NOTICES + QUESTIONS)
def test_adverts_minutes_and_thanks_are_told_from_questions(title, body):
    question = Question(id="q", title=title, body=body)
    assert cues_of(question).notice == ((title, body) in NOTICES)
    kept = History.from_records([question]).questions.filter(may_be_notice()).collect()
    assert len(kept) >= cues_of(question).notice


def test_a_change_wants_a_review_whatever_its_title():
    assert not cues_of(Question(title="Announcing 4.2", paths=["NEWS"])).notice
