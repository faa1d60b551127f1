import pytest

from whoknows.platforms.mail.bodies import own_words

FOOTER = "_" * 47 + "\nUsers mailing list -- users@example.org\nTo unsubscribe send an email"


@pytest.mark.parametrize(
    "rest",
    [
        "\nOn Tue, Feb 6, 2024 at 5:23 PM Bo <bo@example.org> wrote:\n\n> It hums.\n>\n> Bo",
        "\nOn Tue, Feb 6, 2024 at 5:23 PM Bo via Users <\nusers@example.org>\nwrote:\n> It hums.",
        "\n    On Friday, 23 Feb 2024 at 01:52:37 GMT, Bo <bo@example.org> wrote:  \n It hums.",
        "\nAm 06.02.24 um 17:04 schrieb Bo:\n> It hums.",
        "\nIl Lun 12 Feb 2024, 19:05 <bo@example.org> ha scritto:\n> It hums.",
        "\nLe 6 févr. 2024 à 17:04, Bo a écrit :\n> It hums.",
        "\nBo <bo@example.org> writes:\n\n> It hums.",
        "\n2024-02-06 17:04 GMT+01:00 Bo <bo@example.org>:\n> It hums.",
        "_" * 32 + "\nFrom: Bo <bo@example.org>\nSent: Thursday\nTo: users\n\nIt hums.",
        "\nDe: Bo <bo@example.org>\nEnviada em: sexta-feira\n\nIt hums.",
        "-----Original Message-----\nIt hums.",
        "-- \nAda Byron\nAnalytical Engines Ltd",
        "\nBest regards,\nAda Byron\nSenior Engineer, Analytical Engines\n+44 20 7946 0000",
        "\nSent from my iPhone\n\n> On Feb 6, 2024, Bo wrote:\n> It hums.",
        "\nThis email and any attachments are confidential.\nDelete it.",
        "-------------- next part --------------\nAn HTML attachment was scrubbed",
        "\nThanks\nAda",
        "\nAda Byron\nAnalytical Engines",
        "Kind regards,Augusta",
        FOOTER,
    ],
)
def test_only_the_writers_words_remain(rest):
    assert own_words(f"Ground the chassis.\n{rest}", "Ada Byron") == "Ground the chassis."


def test_a_message_that_was_joined_into_one_line():
    text = "Ground it. On Feb 16, 2024, at 1:05 PM, Bo <bo@example.org> wrote: It hums. Bo"
    assert own_words(text) == own_words("Ground it. " + FOOTER.replace("\n", " ")) == "Ground it."


def test_answers_between_and_below_quotes_remain():
    text = "On 06/02/2024 17:04, Bo wrote:\n> It hums.\nGround it.\n\n> And clicks.\nUpgrade.\n"
    assert own_words(text + FOOTER) == "Ground it.\n\nUpgrade."


@pytest.mark.parametrize(
    "text",
    [
        "This is what the driver wrote:\nerror 17 in libusb",
        "From: the manual, page 3\nset the gain first",
        "Hi Bo\nThanks,\nthat fixed it",
        "Hi\nThanks,\nbut it still fails whenever the second channel is switched on as well",
        "Run it with\n--rate 5e6",
        "Meet at 10.30 at the lab",
        "Install left-pad@1.3.0",
    ],
)
def test_lines_that_only_resemble_quotes_and_signatures_remain(text):
    assert own_words(text) == text


def test_no_address_remains():
    text = (
        "Ask bo@example.org<mailto:bo@example.org> or <cy at example.org> o'hara@example.org first"
    )
    assert own_words(text).split() == ["Ask", "or", "first"]
