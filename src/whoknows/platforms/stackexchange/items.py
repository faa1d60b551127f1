"""The objects of API 2.3, as the API and saved replies both hold them."""

from collections import defaultdict
from collections.abc import Iterable
from html import unescape
from typing import Any

from whoknows.data.posts import Person, Question
from whoknows.platforms.payloads import Payload, Time
from whoknows.platforms.threads import Reply, Thread


class Owner(Payload):
    user_id: int | None = None
    display_name: str | None = None
    user_type: str | None = None
    is_deactivated: bool = False


def _person(owner: Owner | None) -> Person | None:
    # A deleted account has a name but no id, and the Community bot has the id -1.
    if owner is None or not owner.user_id:
        return None
    name = unescape(owner.display_name or "") or None
    return Person(id=str(owner.user_id), name=name, bot=owner.user_id < 0)


class _Post(Payload):
    creation_date: Time
    owner: Owner | None = None
    body: str | None = None
    body_markdown: str | None = None

    @property
    def text(self) -> str | None:
        """Its body. The Markdown, too, comes with its characters escaped."""
        return self.body or (self.body_markdown and unescape(self.body_markdown))


class CommentItem(_Post):
    comment_id: str
    post_id: str
    reply_to_user: Owner | None = None


class AnswerItem(_Post):
    answer_id: str
    question_id: str
    score: int | None = None
    is_accepted: bool = False
    comments: tuple[CommentItem, ...] = ()


class QuestionItem(_Post):
    question_id: str
    title: str
    last_activity_date: Time | None = None
    link: str | None = None
    tags: tuple[str, ...] = ()
    answer_count: int | None = None
    is_answered: bool | None = None
    accepted_answer_id: str | None = None
    closed_date: Time | None = None
    locked_date: Time | None = None
    answers: tuple[AnswerItem, ...] = ()
    comments: tuple[CommentItem, ...] = ()


def threads_of(
    questions: Iterable[QuestionItem],
    answers: Iterable[AnswerItem],
    comments: Iterable[CommentItem],
) -> tuple[dict[str, Thread], dict[str, list[Reply]]]:
    """Each question with its answers and comments, and the replies to questions not among them."""
    asked = {question.question_id: question for question in questions}
    inside = (answer for question in asked.values() for answer in question.answers)
    answered = {answer.answer_id: answer for answer in (*inside, *answers)}
    posts: list[QuestionItem | AnswerItem] = [*asked.values(), *answered.values()]
    remarks = {c.comment_id: c for c in (*(c for post in posts for c in post.comments), *comments)}
    replies: dict[str, list[Reply]] = defaultdict(list)
    for key, answer in answered.items():
        mark = asked[answer.question_id].accepted_answer_id if answer.question_id in asked else None
        accepted = key == mark if mark else answer.is_accepted
        replies[answer.question_id].append(
            _reply(key, answer, score=answer.score, accepted=accepted)
        )
    for key, comment in remarks.items():
        under, addressee = answered.get(comment.post_id), _person(comment.reply_to_user)
        replies[under.question_id if under else comment.post_id].append(
            _reply(key, comment, mentions=(addressee.id,) if addressee else (), comment=True)
        )
    threads = {key: _thread(question, replies.pop(key, [])) for key, question in asked.items()}
    return threads, replies


def _reply(key: str, post: _Post, **details: Any) -> Reply:
    return Reply(
        id=key, author=_person(post.owner), created_at=post.creation_date, text=post.text, **details
    )


def _thread(item: QuestionItem, replies: list[Reply]) -> Thread:
    question = Question(
        id=item.question_id,
        created_at=item.creation_date,
        title=unescape(item.title),
        tags=item.tags,
        url=item.link,
        closed=bool(item.closed_date or item.locked_date),
    )
    return Thread(question, _person(item.owner), replies, item.text, "html")
