"""From text in any script to a few term keys, with no dictionary and no list of stop words."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from whoknows.jit.decorators import kernel
from whoknows.routers.live.state.tables import NONE

#: Only a text's opening is read: it names the subject, and the rest is mostly code and detail.
TITLE_CHARACTERS, BODY_CHARACTERS = 300, 1_000
TITLE_WORDS, ALL_WORDS = 24, 56

# Cutting words short joins "quantize" and "quantization", in every language that adds endings.
_STEM = 6
_SHORT_TITLE, _LONG_TITLE = 40, 60
_ASIDE = re.compile(r"[,;:(\"]")
_TECHNICAL, _CAPITALS = re.compile(r"[$`=_{<\\]"), re.compile(r"\S+ [A-Z]\S+ [A-Z]")
_GAP, _LETTER, _UNSPACED = 0, 1, 2
_WORD_BIT = 1 << 62  # no tag's key has it
_PRIME = 1_000_003


def _character_kinds() -> np.ndarray:
    kinds = np.full(0x20001, _UNSPACED, np.uint8)  # the last stands for every later character
    kinds[:0x3100] = [unicodedata.category(chr(code))[0] in "LMN" for code in range(0x3100)]
    # Thai, Lao, Burmese, Khmer and kana are written without spaces, as Chinese is.
    for start, end in ((0x0E00, 0x0F00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3040, 0x3100)):
        kinds[start:end] *= _UNSPACED
    kinds[0xD800:0xF900] = kinds[0xFE00:0xFE70] = kinds[0xFF00:0x20000] = _GAP
    return kinds


_KINDS = _character_kinds()


@kernel
def _split(
    codes: np.ndarray, kinds: np.ndarray, keys: np.ndarray, title: np.ndarray, total: np.ndarray
) -> int:
    """Titles and bodies alternate in `codes`, each ended by 0."""
    part = start = used = word = length = previous = run = 0
    for code in codes:
        kind = kinds[min(code, len(kinds) - 1)]
        ended_word = word if kind != _LETTER and length > 1 else 0
        # Unspaced text gives each pair of neighbours, or a character that stands alone.
        pair = previous if run == 1 else 0
        if kind == _UNSPACED:
            pair = previous * _PRIME + code if run else 0
        for key in (ended_word, pair):
            if key and used - start < (ALL_WORDS if part % 2 else TITLE_WORDS):
                keys[used] = key | _WORD_BIT
                seen = start
                while keys[seen] != keys[used]:
                    seen += 1
                used += seen == used
        if kind != _LETTER:
            word = length = 0
        else:
            length += 1
            if length <= _STEM:
                word = (word * _PRIME + code) & (_WORD_BIT - 1)
        previous, run = np.int64(code), (run + 1 if kind == _UNSPACED else 0)  # type: ignore[assignment]
        if code == 0:
            if part % 2:
                total[part // 2] = used - start
                start = used
            else:
                title[part // 2] = used - start
            part += 1
    return used


def word_keys(
    titles: Sequence[str | None], bodies: Sequence[str | None]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each question's distinct words as keys, title first; and how many in the title and in all."""
    parts: list[str] = []
    for title, body in zip(titles, bodies, strict=True):
        parts += (_opening(title, TITLE_CHARACTERS), _opening(body, BODY_CHARACTERS))
    codes = np.frombuffer("".join(parts).encode("utf-32-le", "replace"), np.uint32)
    keys = np.empty(min(len(codes), len(titles) * ALL_WORDS) + 1, np.int64)
    in_title, in_all = np.empty((2, len(titles)), np.uint8)
    return keys[: _split(codes, _KINDS, keys, in_title, in_all)], in_title, in_all


def traits(title: str | None) -> int:
    """A bit for each mark of a title's style, or `NONE` with no title.

    They are: formulas or code, length, a question mark, a lower-case start, capitals throughout,
    shortness, and more than one clause.
    """
    if not title:
        return NONE
    title = title[:TITLE_CHARACTERS]
    return (
        (_TECHNICAL.search(title) is not None)
        + 2 * (len(title) > _LONG_TITLE)
        + 4 * title.endswith(("?", "\N{FULLWIDTH QUESTION MARK}"))
        + 8 * title[0].islower()
        + 16 * (_CAPITALS.match(title) is not None)
        + 32 * (len(title) < _SHORT_TITLE)
        + 64 * (_ASIDE.search(title) is not None)
    )


def _opening(text: str | None, characters: int) -> str:
    if not text:
        return "\0"
    return unicodedata.normalize("NFKC", text[:characters]).casefold().replace("\0", " ") + "\0"
