import random

import polars as pl
import pytest

from whoknows.sources.io import markup


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>a <b>b</b>c &amp;lt; &eacute;</p><p>d</p>\n", "a bc &lt; é\nd"),
        ("<p>a</p><style>p { color: red }</style><script>x()</script><!-- y -->", "a"),
        ('<p>a <img alt="x > y" src="p.png">b</p>', "a b"),
        ("<blockquote>E42</blockquote><p>Why?</p>", "E42\nWhy?"),
        ("List<String> &amp; co", "List<String> &amp; co"),
        ("Close it with `</div>`, as in Vec<T>", "Close it with `</div>`, as in Vec<T>"),
    ],
)
def test_html_becomes_text_and_other_text_is_kept(html, text):
    assert markup.plain_text(html) == text
    assert markup.html_to_text(pl.Series([html, None])).to_list() == [text, None]


def test_a_deeply_nested_post_keeps_its_text():
    assert markup.plain_text("a" + "<div>" * 60_000 + "b</div>") == "ab"


@pytest.mark.parametrize(
    "reply",
    [
        "> theirs\n> too\n\nMine",
        "<blockquote><blockquote>theirs</blockquote>too</blockquote><p>Mine</p>",
        '<aside class="quote"><div>ann:</div><blockquote>theirs</blockquote></aside><p>Mine</p>',
        '[quote="ann"]a [quote]b[/quote] c[/quote]Mine',
        "{quote}theirs{quote}Mine",
        "@_**Ann|5** [said](https://chat.example/1):\n````quote\n```\nx\n```\n````\nMine",
        "On 3 May 2024, Ann wrote:\n> theirs\nMine",
        "Mine\r\n\r\nOn Fri, 3 May 2024, Ann <a@example.org>\r\nwrote:\r\ntheirs",
        "Mine\n-----Original Message-----\ntheirs",
        "Mine\nFrom: Ann\nSent: Friday\ntheirs",
    ],
)
def test_quoted_text_is_not_the_quoters(reply):
    assert markup.own_text(reply) == "Mine"
    assert markup.own_texts(pl.Series([reply, None])).to_list() == ["Mine", None]


@pytest.mark.parametrize(
    "reply", ["Try\n```\n>>> 1\n> ls\n```\nit", "a > b", "On it, as I wrote:\nx"]
)
def test_what_only_looks_like_a_quote_stays(reply):
    assert markup.own_text(reply) == reply


def test_mentions():
    text = "@Ann, (@bo.b) @**Cy Du** [~ed] @Ann. a@b.org `@x` @org/team @_**Quiet**\n```\n@y\n```"
    assert markup.mentioned_names(text) == ["Ann", "bo.b", "Cy Du", "ed"]


def test_a_column_is_read_as_its_cells_are():
    chance = random.Random(5)
    pieces = ["\n", "\r\n", ">", " ", "a", "```", "[quote]", "[/quote]", "<p>", "</p>", "@b", "`"]
    pieces += [
        "<pre>",
        "</pre>",
        "<br/>",
        '<a href="x">',
        "</li>",
        "&amp;",
        "&lt;",
        "lt;",
        "&",
        "<",
    ]
    cells = ["".join(chance.choices(pieces, k=chance.randrange(12))) for _ in range(6000)]
    for whole, single in [
        (markup.own_texts, markup.own_text),
        (markup.html_to_text, markup.plain_text),
        (markup.mention_lists, markup.mentioned_names),
    ]:
        assert whole(pl.Series(cells)).to_list() == list(map(single, cells))


def test_a_fence_that_is_not_one_is_kept_whatever_its_length():
    reply = "```" + " " * 500_000 + "`"
    assert markup.own_text(reply) == reply
