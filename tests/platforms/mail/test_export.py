import gzip
import mailbox
import random
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.utils import format_datetime

import pytest

from tests.dispatch.forum import EAGER
from tests.receivers import smtp_server
from whoknows.api.operating.service import Service
from whoknows.dispatch.settings.file import update_settings
from whoknows.platforms.mail import mailboxes
from whoknows.platforms.mail.emails import opaque
from whoknows.store.service.contacts import Contacts
from whoknows.store.workspace import Workspace

START = datetime(2024, 2, 1, tzinfo=UTC)
ADA, BEN, DEE = "Ada Byron <ada@example.org>", "Ben Ng <ben@example.org>", "dee@example.org"


def mail(number, sender, *parents, subject="Why the hum?", body="Ground it.", at=None, **headers):
    message = EmailMessage()
    message["From"], message["Message-ID"] = sender, f"<{number}@example.org>"
    message["Date"] = format_datetime(at or START + timedelta(hours=number))
    message["Subject"] = f"[Users] {'Re: ' * bool(parents)}{subject}"
    if parents:
        message["In-Reply-To"] = f"<{parents[-1]}@example.org>"
    if parents[1:]:
        message["References"] = " ".join(f"<{parent}@example.org>" for parent in parents)
    for name, value in headers.items():
        message[name.replace("_", "-")] = value
    message.set_content(body)
    return message


def key(number):
    return opaque(f"{number}@example.org")


class List:
    """Writes archives with the standard library, and imports them."""

    def __init__(self, folder, whoknows):
        self.folder, self.path, self._whoknows = folder, folder / "workspace", whoknows

    def box(self, name, mails, kind=mailbox.mbox):
        box = kind(self.folder / name)
        for one in mails:
            box.add(one)
        box.close()
        return self.folder / name

    def read(self, *paths):
        return self._whoknows("import", *paths, "-w", self.path, "--json").json

    def table(self, name):
        return Workspace(self.path).history().tables()[name].collect()

    def threads(self):
        found = {question: set() for question in self.table("questions")["id"]}
        for answer, question in self.table("answers").select("id", "question_id").iter_rows():
            found[question].add(answer)
        return found

    def writers(self):
        """Each post's author as their name and address, in time order."""
        people = dict(self.table("people").select("id", "name").iter_rows())
        contacts = Contacts(Workspace(self.path).database).of(people)
        posts = [
            self.table(t).select("created_at", "author").rows() for t in ("questions", "answers")
        ]
        authors = [author for _, author in sorted(posts[0] + posts[1])]
        return [(people[one], contacts.get(one, {}).get("email")) for one in authors]


@pytest.fixture
def users(tmp_path, whoknows):
    return List(tmp_path, whoknows)


@pytest.fixture
def smtp():
    with smtp_server() as server:
        yield server


THREADS = [
    mail(1, DEE, body="It hums.\nFrom what I see: the ground.\nMail me at dee@example.org"),
    mail(2, ADA, 1, body="Ground it.\n\nOn 1 Feb 2024, dee@example.org wrote:\n> It hums."),
    mail(3, DEE, 1, 2, subject="Another subject"),
    mail(4, BEN),
    mail(5, ADA, 99),
    mail(6, BEN, 99),
]
EXPECTED = {key(1): {key(2), key(3)}, key(4): set(), key(5): {key(6)}}


@pytest.mark.parametrize("layout", ["mbox", "gzip", "maildir", "folder", "two files", "windows"])
def test_every_layout_gives_the_same_threads(users, layout):
    paths = [users.box("list", THREADS, mailbox.Maildir if layout == "maildir" else mailbox.mbox)]
    if layout == "gzip":
        paths = [users.folder / "2024-February.txt.gz"]
        paths[0].write_bytes(gzip.compress((users.folder / "list").read_bytes()))
    elif layout == "windows":
        paths[0].write_bytes(paths[0].read_bytes().replace(b"\n", b"\r\n"))
    elif layout in ("folder", "two files"):
        (users.folder / "months").mkdir()
        paths = [users.box("months/b.mbox", THREADS[:2]), users.box("months/a.mbox", THREADS[1:])]
        paths = [users.folder / "months"] if layout == "folder" else paths

    result = users.read(*paths)

    assert (result["questions"], result["answers"]) == (3, 3)
    assert users.threads() == EXPECTED
    questions = users.table("questions").sort("created_at")
    assert questions.select("title", "closed").rows() == [("Why the hum?", c) for c in (0, 0, 1)]
    assert questions["body"][0] == "It hums.\nFrom what I see: the ground.\nMail me at"
    assert set(users.table("answers")["body"]) == {"Ground it."}


def test_addresses_are_contacts_and_nothing_else(users, whoknows):
    disguised = mail(7, '"cy@example.org" <cy@example.org>', 4)
    users.read(users.box("list.mbox", [*THREADS[:2], disguised]))

    assert users.writers() == [
        (None, "dee@example.org"),
        ("Ada Byron", "ada@example.org"),
        (None, "cy@example.org"),
    ]
    stored = repr([users.table(name).rows() for name in ("questions", "answers", "people")])
    shown = whoknows("route", "--title", "Why the hum?", "-w", users.path).out
    assert "Ada Byron" in shown and "example.org" not in stored + shown


def test_people_whom_the_list_speaks_for_stay_apart(users):
    def via(name):
        return f"{name} via Users <users@example.org>"

    mails = [
        mail(1, ADA),
        mail(2, via("Ada Byron"), 1),
        mail(3, via("Cy Young"), 1, Reply_To="Cy Young <cy@example.org>"),
        mail(4, via("Ben Ng"), 1, Reply_To="users@example.org", Cc=BEN),
        mail(5, via("Eve Oak"), 1),
        mail(6, via("fay---"), 1),
        mail(7, via("gus---"), 1),
    ]
    users.read(users.box("list.mbox", mails))

    assert users.writers() == [
        *[("Ada Byron", "ada@example.org")] * 2,
        ("Cy Young", "cy@example.org"),
        ("Ben Ng", "ben@example.org"),
        ("Eve Oak", None),
        *[(None, None)] * 2,
    ]
    assert len(users.table("people")) == 6


def test_a_later_archive_adds_to_stored_threads(users):
    users.read(users.box("january.mbox", THREADS[:2]))
    later = users.box("february.mbox", [mail(7, BEN, 2), mail(8, DEE, 7), mail(9, BEN)])

    users.read(later)

    assert users.threads() == {key(1): {key(2), key(7), key(8)}, key(9): set()}
    version = Workspace(users.path).version()
    users.read(later)
    assert Workspace(users.path).version() == version


def test_a_thread_gets_its_true_beginning_when_that_arrives(users):
    users.read(users.box("february.mbox", THREADS[1:3]))

    users.read(users.box("all.mbox", THREADS))

    assert users.threads() == EXPECTED


def test_headers_outrank_a_wrong_clock(users):
    users.read(
        users.box("list.mbox", [mail(2, ADA, 5), mail(5, DEE), mail(6, BEN, 7), mail(7, ADA, 6)])
    )

    assert users.threads() == {key(5): {key(2)}, key(6): {key(7)}}
    assert users.table("answers")["created_at"].min() > START + timedelta(hours=5)


def test_copying_somebody_in_mentions_them_once(users):
    mails = [
        mail(1, BEN),
        mail(2, DEE),
        mail(3, ADA, 2, To=DEE, Cc=f"{BEN}, stranger@example.org"),
        mail(4, DEE, 3, To=ADA, Cc=BEN),
    ]
    users.read(users.box("list.mbox", mails))

    ben = users.table("people").filter(name="Ben Ng")["id"].item()
    assert users.table("answers").sort("created_at")["mentions"].to_list() == [[ben], []]


def test_what_is_not_list_mail_is_counted_and_left_out(users):
    listed = {"List_Id": "Users <users.example.org>", "List_Post": "<mailto:users@example.org>"}
    mails = [
        mail(1, DEE, Archived_At="<https://lists.example.org/1>", **listed),
        mail(1, DEE, **listed),
        mail(2, ADA, 1, Auto_Submitted="auto-replied", **listed),
        mail(3, BEN, 1, To="me@example.org", body="My salary"),
    ]

    result = users.read(users.box("inbox", mails, mailbox.Maildir))

    reasons = ("repeated message", "automatic reply", "not sent to the list")
    assert (result["answers"], result["skipped"]) == (0, dict.fromkeys(reasons, 1))
    assert users.table("questions")["category"].to_list() == ["users"]


def test_old_and_odd_messages_are_read(users):
    (users.folder / "old.txt").write_bytes(
        b"From zoe at example.org  Thu Feb  1 10:00:00 2024\n"
        b"From: zoe at example.org (=?iso-8859-1?q?Zo=EB?=)\nDate: never\n"
        b"Subject: =?unknown?q?Hum?= caf\xc3\xa9\nMessage-ID: <1@example.org>\n"
        b"Content-Type: text/plain; charset=iso-8859-1\n\nD\xe9j\xe0 vu\n\n"
        b"From here on: silence\n\n"
        b"From - Thu Feb  1 11:00:00 2024\n"
        b"From: =?utf-8?q?C=C3=A9d_Lo_=3Cced=40example=2Eorg=3E?=\nIn-Reply-To: 1@example.org\n"
        b'Content-Type: multipart/mixed; boundary="b"\n\n'
        b"--b\nContent-Type: text/html; charset=x\n\n"
        b"<style>p{}</style><p>Ground it.</p><blockquote>vu</blockquote>\n"
        b"--b\nContent-Type: text/plain\nContent-Disposition: attachment\n\nlog\n"
        b"--b\nContent-Type: text/plain\n\n-- \nUsers mailing list\n--b--\n"
    )

    users.read(users.folder / "old.txt")

    assert users.table("questions").select("title", "body", "created_at").row(0) == (
        "Hum café",
        "Déjà vu\n\nFrom here on: silence",
        START + timedelta(hours=10),
    )
    assert users.table("answers")["body"].to_list() == ["Ground it."]
    assert users.writers() == [("Zoë", "zoe@example.org"), ("Céd Lo", "ced@example.org")]


def test_a_separator_may_straddle_chunks(users, monkeypatch):
    path = users.box("list.mbox", THREADS)
    whole, data = list(mailboxes.raw_messages(path)), path.read_bytes()
    assert len(whole) == len(THREADS)
    for size in (1, 7, 64, 700):
        chunks = [data[at : at + size] for at in range(0, len(data), size)]
        monkeypatch.setattr(mailboxes, "read_chunks", lambda _, chunks=chunks: chunks)
        assert list(mailboxes.raw_messages(path)) == whole


def test_damaged_messages_never_stop_an_import(users):
    data, random_ = bytearray(users.box("list.mbox", THREADS * 30).read_bytes()), random.Random(1)
    for at in random_.sample(range(200, len(data)), 1500):
        data[at] = random_.choice(b'<>"(),:;=?@\\\0\xff\n -')
    (users.folder / "damaged.mbox").write_bytes(data)

    assert users.read(users.folder / "damaged.mbox")["questions"] >= 3


def test_importing_again_brings_a_question_to_the_experts_inbox(users, smtp):
    now, mails = datetime.now(UTC), []
    for n in range(0, 24, 2):
        subject, expert = ("Why the hum?", ADA) if n % 4 else ("Which antenna fits?", BEN)
        at = now - timedelta(days=30 - n)
        mails.append(mail(n, f"member{n}@example.org", subject=subject, body=subject, at=at))
        mails.append(mail(n + 1, expert, n, body=subject, at=at + timedelta(hours=1)))
    users.read(users.box("list.mbox", mails))
    update_settings(
        users.path,
        {
            "policy": EAGER | {"per_question": 1},
            "delivery": {"send": True, "channels": ["email"]},
            "email": {"host": "127.0.0.1", "port": smtp.port, "security": "none"}
            | {"sender": "invitations@example.org"},
            "server": {"public_url": "https://router.test"},
        },
    )
    service = Service(users.path)
    service.step()
    news = mail(50, DEE, subject="Which antenna is best?", body="", at=now - timedelta(minutes=5))

    for _ in range(2):
        users.read(users.box("list.mbox", [news]))
        service.step()

    assert [one.rcpt_tos for one in smtp.envelopes] == [["ben@example.org"]]


def test_a_reply_to_that_leads_to_the_list_is_nobodys_address(users):
    to_list = {"To": "users@lists.example", "Reply_To": "users@lists.example"}
    mails = [
        mail(1, "Cy Young via Users <relay@example.org>", **to_list),
        mail(2, "Eve Oak via Users <relay@example.org>", 1, **to_list),
    ]
    users.read(users.box("list.mbox", mails))

    assert users.writers() == [("Cy Young", None), ("Eve Oak", None)]


def raw_mbox(users, headers):
    (users.folder / "list.mbox").write_text(
        "".join(
            f"From ada Thu Feb  1 10:00:00 2024\nSubject: Hum {number}\n{header}\n\nWhy?\n"
            for number, header in enumerate(headers)
        )
    )
    return users.read(users.folder / "list.mbox")


def test_blank_ids_join_nothing(users):
    result = raw_mbox(users, ["Message-ID: <>", "In-Reply-To: <null>"] * 2)

    assert (result["questions"], result["answers"]) == (4, 0)


@pytest.mark.parametrize(
    "parent", ["=?utf-8?q?=3Clong?=\n =?utf-8?q?=2Eid=40x=2Eorg=3E?=", "<long.\n id@x.org>"]
)
def test_an_id_that_was_encoded_or_folded_still_threads(users, parent):
    result = raw_mbox(users, ["Message-ID: <long.id@x.org>", f"In-Reply-To: {parent}"])

    assert (result["questions"], result["answers"]) == (1, 1)


@pytest.mark.parametrize(
    "header",
    [
        "To: " + "(" * 9999,
        "From: =?utf-7?q?+2AA-?=",
        "Content-Type: text/plain; charset*0*=a; charset*=b",
    ],
    ids=["nesting", "surrogate", "parameter"],
)
def test_an_absurd_header_costs_at_most_its_message(users, header):
    result = raw_mbox(users, ["Message-ID: <1@x.org>", header])

    assert result["questions"] + sum(result["skipped"].values()) == 2


def test_a_blind_copy_beside_the_lists_mail_is_private(users):
    result = raw_mbox(users, ["List-Post: <mailto:users@x.org>", "To: undisclosed-recipients:;"])

    assert (result["questions"], result["skipped"]) == (1, {"not sent to the list": 1})
