"""The compiled scanner for dump XML: one root element that holds `<row name="value" />` elements.

It checks the markup as it goes, and copies the wanted attributes, unescaped, to a buffer of
delimited text. The delimiters are control characters, which no XML value may hold.
"""

import numpy as np

from whoknows.jit.cache import cached_njit

CELL_END, ROW_END = 0x1F, 0x1E

OK, INCOMPLETE, MALFORMED, NESTED, BAD_REFERENCE, DOCTYPE = range(6)
BEFORE_ROOT, IN_ROOT, IN_ROW, AFTER_ROOT = range(4)

_LT, _GT, _SLASH, _EQUALS, _AMP, _SEMICOLON, _HASH, _DASH = b"<>/=&;#-"
_QUOTE, _APOSTROPHE, _BANG, _QUERY, _SPACE, _TAB, _LF, _CR, _X = b"\"'!? \t\n\rx"
_ROW = np.frombuffer(b"row", np.uint8)
_ENTITIES = np.array(
    [
        (int.from_bytes(name), character)
        for name, character in zip((b"lt", b"gt", b"quot", b"amp", b"apos"), b"<>\"&'", strict=True)
    ]
)
_BLOCK = 32
_IS_SPACE = np.array([byte in b" \t\n\r" for byte in range(256)])
_IS_NAME = np.array(
    [byte > 127 or chr(byte) in ":-._" or chr(byte).isalnum() for byte in range(256)]
)

Bytes = np.ndarray

# Counting references to the arrays would cost more than the work in these small functions.
_kernel = cached_njit(nogil=True, _nrt=False, forceinline=True)


@_kernel
def _skip_space(data: Bytes, at: int) -> int:
    while at < len(data) and _IS_SPACE[data[np.uint64(at)]]:
        at += 1
    return at


@_kernel
def _name_end(data: Bytes, at: int) -> int:
    while at < len(data) and _IS_NAME[data[np.uint64(at)]]:
        at += 1
    return at


@_kernel
def _equal(data: Bytes, start: int, end: int, word: Bytes, first: int, last: int) -> bool:
    """Whether `data[start:end]` is `word[first:last]`, whose letters are in lower case."""
    if end - start != last - first:
        return False
    while start < end and data[np.uint64(start)] | 32 == word[np.uint64(first)] | 32:
        start, first = start + 1, first + 1
    return start == end


@_kernel
def _value_end(data: Bytes, at: int, quote: int) -> int:
    """The first closing quote, or byte that cannot be in a value, or the end of the data."""
    closing = np.uint8(quote)
    while at + _BLOCK <= len(data):
        # With no branch and an unsigned index, this loop becomes a few vector instructions.
        found = False
        for offset in range(_BLOCK):
            byte = data[np.uint64(at + offset)]
            found |= (byte == closing) | (byte == np.uint8(_LT)) | (byte == np.uint8(0))
        if found:
            break
        at += _BLOCK
    while at < len(data):
        byte = data[np.uint64(at)]
        if (byte == closing) | (byte == _LT) | (byte == 0):
            break
        at += 1
    return at


@_kernel
def _reference(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """The code point of the reference at `at`, or -1, and the position after it."""
    stop, name = at + 1, 0
    while stop < min(end, at + 16) and data[np.uint64(stop)] != _SEMICOLON:
        name, stop = (name << 8 | data[np.uint64(stop)]) & 0xFFFFFFFFFF, stop + 1
    if stop == end or data[stop] != _SEMICOLON:
        return -1, at
    if data[at + 1] != _HASH:
        for entity in range(len(_ENTITIES)):
            if name == _ENTITIES[entity, 0]:
                return _ENTITIES[entity, 1], stop + 1
        return -1, at
    base, first = (16, at + 3) if data[at + 2] == _X else (10, at + 2)
    code = 0 if first < stop else -1
    for place in range(first, stop):
        byte = data[place]
        digit = byte - 48 if 48 <= byte <= 57 else (byte | 32) - 87 if byte > 64 else base
        if digit >= base or digit < 0:
            return -1, at
        code = code * base + digit
    return code, stop + 1


@_kernel
def _write_character(code: int, out: Bytes, size: int) -> int:
    """Append a code point as UTF-8, unless XML forbids it."""
    if code < 0x80:
        out[size] = code
        return size + (code >= _SPACE or code in (_LF, _CR, _TAB))
    if 0xD800 <= code <= 0xDFFF or code in (0xFFFE, 0xFFFF) or code > 0x10FFFF:
        return size
    more = 1 + (code >= 0x800) + (code >= 0x10000)
    out[size] = (0xFF80 >> more | code >> 6 * more) & 0xFF
    for place in range(1, more + 1):
        out[size + place] = 0x80 | code >> 6 * (more - place) & 0x3F
    return size + more + 1


@_kernel
def _unescape(data: Bytes, at: int, end: int, out: Bytes, size: int) -> int:
    """Append a value. Returns the new size, or minus the position of a bad reference."""
    while at < end:
        byte = data[np.uint64(at)]
        if byte == _AMP:
            code, at = _reference(data, at, end)
            if code < 0:
                return -at
            size = _write_character(code, out, size)
            continue
        at += 1
        if byte >= _SPACE:
            out[np.uint64(size)] = byte
            size += 1
        elif byte in (_LF, _TAB) or (byte == _CR and data[at] != _LF):
            out[size] = _SPACE
            size += 1
    return size


@_kernel
def _attributes(
    data: Bytes, at: int, names: Bytes, bounds: np.ndarray, spans: np.ndarray
) -> tuple[int, int]:
    """Note where the wanted values are. Returns a status, and the position of `/` or `>`."""
    for column in range(len(spans)):
        spans[column, 0] = spans[column, 1] = 0
    while True:
        start = _skip_space(data, at)
        end = _name_end(data, start)
        equals = _skip_space(data, end)
        opening = _skip_space(data, equals + 1)
        if start == end and start < len(data):
            return OK, start
        if opening >= len(data):
            return INCOMPLETE, at
        if start == at or data[equals] != _EQUALS or data[opening] not in (_QUOTE, _APOSTROPHE):
            return MALFORMED, start
        closing = _value_end(data, opening + 1, data[opening])
        if closing == len(data):
            return INCOMPLETE, at
        if data[closing] != data[opening]:
            return MALFORMED, closing
        for column in range(len(spans)):
            if _equal(data, start, end, names, bounds[column], bounds[column + 1]):
                if spans[column, 0]:
                    return MALFORMED, start
                spans[column, 0], spans[column, 1] = opening + 1, closing
                break
        at = closing + 1


@_kernel
def _aside_end(data: Bytes, at: int) -> tuple[int, int]:
    """Pass over the comment or processing instruction at `at`."""
    if at + 3 >= len(data):
        return INCOMPLETE, at
    comment = data[at + 1] == _BANG
    if comment and not data[at + 2] == data[at + 3] == _DASH:
        return DOCTYPE, at
    for end in range(at + (6 if comment else 3), len(data)):
        closes = data[end - 1] == data[end - 2] == _DASH if comment else data[end - 1] == _QUERY
        if closes and data[end] == _GT:
            return OK, end + 1
    return INCOMPLETE, at


@_kernel
def scan(
    data: Bytes,
    state: int,
    root: Bytes,
    names: Bytes,
    bounds: np.ndarray,
    spans: np.ndarray,
    out: Bytes,
) -> tuple[int, int, int, int]:
    """Scan whole elements. Returns a status, where it stopped, the new state and the output's size.

    The wanted attributes are `names[bounds[i] : bounds[i + 1]]`, and `spans` is scratch space with
    a row for each.
    """
    at = size = 0
    while True:
        at = _skip_space(data, at)
        if at == len(data):
            break
        if data[at] != _LT:
            return MALFORMED, at, state, size
        if at + 1 == len(data):
            break
        if data[at + 1] in (_BANG, _QUERY):
            status, at = _aside_end(data, at)
            if status != OK:
                return status, at, state, size
            continue

        closing = data[at + 1] == _SLASH
        start = at + 1 + closing
        end = _name_end(data, start)
        status, stop = OK, _skip_space(data, end)
        if not closing:
            status, stop = _attributes(data, end, names, bounds, spans)
        if status == MALFORMED:
            return status, stop, state, size
        if status == INCOMPLETE or stop == len(data):
            break
        empty = data[stop] == _SLASH and not closing
        stop += empty
        if stop == len(data):
            break
        if state == IN_ROW and not closing:
            return NESTED, at, state, size
        is_row = state == (IN_ROW if closing else IN_ROOT)
        if is_row:
            named = _equal(data, start, end, _ROW, 0, len(_ROW))
        else:
            named = state == (IN_ROOT if closing else BEFORE_ROOT)
            named = named and _equal(data, start, end, root, 0, len(root))
        if data[stop] != _GT or not named:
            return MALFORMED, at, state, size

        if is_row and not closing:
            for column in range(len(spans)):
                size = _unescape(data, spans[column, 0], spans[column, 1], out, size)
                if size < 0:
                    return BAD_REFERENCE, -size, state, 0
                out[size] = CELL_END
                size += 1
            out[size - 1] = ROW_END
        if is_row:
            state = IN_ROOT if closing or empty else IN_ROW
        else:
            state = AFTER_ROOT if closing or empty else IN_ROOT
        at = stop + 1
    return (OK if at == len(data) else INCOMPLETE), at, state, size
