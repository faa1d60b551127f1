"""From text in any script to the keys of its words, with no dictionary and no stop words."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whoknows.jit.decorators import inner, nogil_kernel
from whoknows.routers.live.state.terms import word_key

#: How much of a text is read, and how many distinct words of it are kept.
TITLE_CHARACTERS, BODY_CHARACTERS = 300, 4_000
MOST_TITLE_WORDS, MOST_BODY_WORDS = 32, 220

_STEM_LETTERS = 6
_GAP, _LETTER, _UNSPACED = 0, 1, 2
_PRIME = 0x100000001B3
_S = ord("s")
_SEEN_SLOTS = 1024  # a power of two, well above the words of one post
_QUESTION_LIMITS = np.array([MOST_TITLE_WORDS, MOST_BODY_WORDS])


def _character_kinds() -> np.ndarray:
    kinds = np.full(0x20001, _UNSPACED, np.uint8)  # the last stands for every later character
    kinds[:0x3100] = [unicodedata.category(chr(code))[0] in "LMN" for code in range(0x3100)]
    kinds[ord("_")] = _LETTER
    # Thai, Lao, Burmese, Khmer and kana are written without spaces, as Chinese is.
    for start, end in ((0x0E00, 0x0F00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3040, 0x3100)):
        kinds[start:end] *= _UNSPACED
    kinds[0xD800:0xF900] = kinds[0xFE00:0xFE70] = kinds[0xFF00:0x20000] = _GAP
    return kinds


_KINDS = _character_kinds()


class Words(NamedTuple):
    """The distinct words of one or more posts, in the order written."""

    keys: np.ndarray
    sizes: np.ndarray  #: how many each post has: one column, or one for titles and one for bodies
    text: str  #: all that was read, in lower case
    spans: np.ndarray  #: where each word starts and ends in `text`

    def spelling(self, place: int) -> str:
        """One of the words as it was written, in lower case."""
        return self.text[slice(*self.spans[place].tolist())]


def question_words(titles: Sequence[str | None], bodies: Sequence[str | None]) -> Words:
    """Each question's words: those of its title, and then the others of its body."""
    texts = [""] * (2 * len(titles))
    texts[::2], texts[1::2] = _folded(titles, TITLE_CHARACTERS), _folded(bodies, BODY_CHARACTERS)
    return _words(texts, _QUESTION_LIMITS)


def message_words(bodies: Sequence[str | None]) -> Words:
    """Each message's words."""
    return _words(_folded(bodies, BODY_CHARACTERS), _QUESTION_LIMITS[1:])


def _folded(texts: Sequence[str | None], characters: int) -> list[str]:
    openings = [text[:characters] if text else "" for text in texts]
    return [
        text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()
        for text in openings
    ]


def _words(texts: list[str], limits: np.ndarray) -> Words:
    text = " ".join(texts) + " "
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
    lengths, sizes = np.fromiter(map(len, texts), np.int64), np.empty(len(texts), np.uint8)
    room = min(len(codes), len(texts) * MOST_BODY_WORDS) + 1
    keys, spans = np.empty(room, np.int64), np.empty((room, 2), np.int32)
    seen = np.full(_SEEN_SLOTS, -1, np.int32)
    count = _split(codes, lengths, limits, _KINDS, seen, keys, spans, sizes)
    return Words(keys[:count], sizes.reshape(-1, len(limits)), text, spans)


@inner
def _next_word(codes: np.ndarray, kinds: np.ndarray, start: int) -> tuple[int, int, int]:
    """The key of the word at `start` (0 if there is none), its end, and where to go on from.

    A word is kept whole, but for a plural's "s", so that rare names stay apart. Text without
    spaces gives each pair of neighbours, or a character that stands alone.
    """
    last, end = len(kinds) - 1, start + 1
    whole = stem = singular = np.int64(codes[start])
    if kinds[min(codes[start], last)] == _UNSPACED:
        if kinds[min(codes[end], last)] == _UNSPACED:
            whole = whole * _PRIME + codes[end]
            goes_on = kinds[min(codes[end + 1], last)] == _UNSPACED
            return word_key(whole, whole), end + 1, end if goes_on else end + 1
        return word_key(whole, whole), end, end
    while kinds[min(codes[end], last)] == _LETTER:
        singular, whole = whole, whole * _PRIME + codes[end]
        end += 1
        if end - start <= _STEM_LETTERS:
            stem = whole
    if end - start > 3 and codes[end - 1] == _S and codes[end - 2] != _S:
        whole, stem = singular, singular if end - start <= _STEM_LETTERS else stem
    return word_key(whole, stem) if end - start > 1 else 0, end, end


@nogil_kernel
def _split(
    codes: np.ndarray,
    lengths: np.ndarray,
    limits: np.ndarray,
    kinds: np.ndarray,
    seen: np.ndarray,
    keys: np.ndarray,
    spans: np.ndarray,
    sizes: np.ndarray,
) -> int:
    """A space follows each text in `codes`. A post has one text for each of the `limits`."""
    used = post_start = text_start = np.int64(0)
    for text, length in enumerate(lengths):
        if text % len(limits) == 0:
            post_start = used
        place, first, most = text_start, used, used + limits[text % len(limits)]
        while place < text_start + length and used < most:
            if kinds[min(codes[place], len(kinds) - 1)] == _GAP:
                place += 1
                continue
            key, end, following = _next_word(codes, kinds, place)
            slot = key >> 24 & (_SEEN_SLOTS - 1)
            while seen[slot] >= post_start and keys[seen[slot]] != key:
                slot = (slot + 1) & (_SEEN_SLOTS - 1)
            if key and seen[slot] < post_start:
                seen[slot], keys[used] = used, key
                spans[used, 0], spans[used, 1] = place, end
                used += 1
            place = following
        sizes[text], text_start = used - first, text_start + length + 1
    return used  # type: ignore[return-value]
