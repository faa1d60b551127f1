"""Terms: the tags, paths, words and mentioned people that posts are indexed by.

A term's key holds its kind, then the bucket that profiles count it in, then what tells it apart.
"""

import hashlib
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from whoknows.jit.decorators import inner, nogil_kernel
from whoknows.routers.live.state.tables import State

BUCKETS = 512
#: Tags and paths are labels.
LABEL, WORD, PERSON = range(3)
_KIND_SHIFT, _BUCKET_SHIFT = 61, 52
_IDENTITY = (1 << _BUCKET_SHIFT) - 1
_PATH_BIT = 1 << (_BUCKET_SHIFT - 1)  # no tag's code has it
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
#: A post is indexed by at most this many path prefixes, and this many mentions.
MOST_PATHS, MOST_MENTIONS = 96, 32


def tag_keys(names: Iterable[str], codes: Iterable[int]) -> list[int]:
    """The keys of tags. A bucket goes by the name, since a code depends on the order of arrival."""
    return [
        zlib.crc32(name.encode()) % BUCKETS << _BUCKET_SHIFT | code + 1
        for name, code in zip(names, codes, strict=True)
    ]


def tag_codes(keys: np.ndarray) -> np.ndarray:
    """The inverse of `tag_keys`."""
    return (keys & _IDENTITY) - 1


def path_prefixes(paths: Iterable[str]) -> list[str]:
    """Each of these files, and each folder that holds one."""
    prefixes: dict[str, None] = {}
    for path in paths:
        parts = path.strip("/").split("/", MOST_PATHS)
        prefixes |= dict.fromkeys("/".join(parts[: depth + 1]) for depth in range(len(parts)))
        if len(prefixes) >= MOST_PATHS:
            break
    return list(prefixes)[:MOST_PATHS]


def path_keys(prefixes: Sequence[str]) -> list[int]:
    """The keys of files or folders."""
    digests = (hashlib.blake2b(prefix.encode(), digest_size=8).digest() for prefix in prefixes)
    return [int.from_bytes(digest) >> (64 - _KIND_SHIFT) | _PATH_BIT for digest in digests]


def mention_keys(people: np.ndarray) -> np.ndarray:
    """The keys that stand for mentions of these people."""
    return people.astype(np.int64) | PERSON << _KIND_SHIFT


def mentioned_people(keys: np.ndarray) -> np.ndarray:
    """The inverse of `mention_keys`."""
    return (keys & _IDENTITY).astype(np.int32)


@inner
def mention_key(person: int) -> int:
    """As `mention_keys`, for one person."""
    return np.int64(person) | PERSON << _KIND_SHIFT  # type: ignore[return-value]


@inner
def person_of(key: int) -> int:
    """The inverse of `mention_key`."""
    return key & _IDENTITY


@inner
def _mixed(value: int) -> int:
    bits = np.uint64(value)
    return np.int64((bits ^ bits >> np.uint64(29)) * _GOLDEN >> np.uint64(12))  # type: ignore[return-value]


@inner
def word_key(whole: int, stem: int) -> int:
    """A word's key, from hashes of it and of its stem. Words with one stem share a bucket."""
    bucket = _mixed(stem) >> 32 & (BUCKETS - 1)
    return WORD << _KIND_SHIFT | bucket << _BUCKET_SHIFT | _mixed(whole)


@inner
def bucket_of(key: int) -> int:
    """A label's bucket, or `BUCKETS` plus a word's."""
    return key >> _BUCKET_SHIFT


@inner
def slot_of(slots: np.ndarray, keys: np.ndarray, key: int) -> int:
    """The slot that holds the term with this key, or the empty one where it goes."""
    slot = _mixed(key) >> 20 & (len(slots) - 1)
    while slots[slot] and keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@nogil_kernel
def find_terms(state: State, keys: np.ndarray, learn: bool, terms: np.ndarray) -> int:
    """Fill in each key's term, adding new ones if `learn`. Returns how many there was room for."""
    used, slots, known = state.used[0], state.term_slots, state.term_keys
    for place, key in enumerate(keys):
        slot = slot_of(slots, known, key)
        if learn and not slots[slot]:
            if used["terms"] >= min(len(known), len(slots) // 2):
                return place
            slots[slot], known[used["terms"]] = used["terms"], key
            used["terms"] += 1
        terms[place] = slots[slot]
    return len(keys)


@nogil_kernel
def fill_slots(slots: np.ndarray, keys: np.ndarray) -> None:
    """Make empty slots into the index of these terms."""
    for term in range(1, len(keys)):
        slots[slot_of(slots, keys, keys[term])] = term
