"""What the writer of an e-mail wrote: its text without quotes, signature, footer or addresses."""

import re

#: An address as it is written, or as Pipermail disguises it.
ADDRESS = re.compile(
    r"(?<![\w.+%=-])[\w.+%=-][\w.+%='-]{0,63}(?:@| at (?=[\w.-]+\.[a-z]{2,}>))"
    r"(?:[\w-]{1,63}\.){1,10}[^\W\d_][\w-]{1,62}"
)
_ADDRESS_WITH_BRACKETS = re.compile(rf"<?(?:mailto:)?{ADDRESS.pattern}>*")

_QUOTED = re.compile(r"\s{0,8}>")
# "On Monday, Ada <ada@example.org> wrote:", in the languages that mail programs commonly use.
_WROTE = re.compile(
    r"(?i)(\b(wrote|writes|schrieb|schreef|skrev|a écrit|ha scritto|escribió|escreveu|napisał"
    r"|kirjoitti|написал|пишет)\b|写道|寫道|작성|\d:\d\d.*@).{0,200}[:\uff1a]\s*$"
)
_DATED = re.compile(r"\d:\d\d|\b(19|20)\d\d\b|\d[./]\d\d?[./]\d\d")
_ATTRIBUTION_START = re.compile(r"\s*(On|Am|Le|Il|El|Em|Op|Den|På|W dniu) .*\d")
_ATTRIBUTION_LINES = 3
_LONGEST_ATTRIBUTION = 400
# Outlook quotes without marks, under a block of the earlier message's headers.
_FROM_HEADER = re.compile(
    r"(?i)\s*\*?(from|von|de|da|van|från|fra|od|от|发件人|差出人)\s?[:\uff1a]"
)
_NEXT_HEADER = re.compile(
    r"(?i)\s*\*?(sent|date|to|subject|gesendet|datum|an|envoyé|à|enviad[oa]( e[ml])?|para|inviato"
    r"|verzonden|skickat|sendt|отправлено|发送时间|送信日時)\s?[:\uff1a]"
)
_HEADER_LINES = 4
#: Some archivers join a whole message into one line. These parts began lines of their own.
_RUN_ON = re.compile(
    r"(?<=[^\s>_] )(On [A-Z][a-z]{2}[^\n]{0,30}\d:\d\d[^\n]{0,150}? wrote:(?= \S)|_{30,}(?= \S))"
)
#: Nothing after one of these lines is the writer's.
_END = re.compile(
    r"(?i)--\s?$|\s*-{2,} ?(original message|ursprüngliche nachricht|message d'origine"
    r"|mensaje original|原始邮件|next part) ?-{2,}"
    r"|\s*(confidentiality notice|disclaimer:|this (e-?mail|message)\b.{0,80}\b(confidential"
    r"|privileged))|you received this message because you are subscribed"
)
_RULE = re.compile(r"\s*[_=-]{20,}\s*$")
_FOOTER = re.compile(r"(?i)mailing list|to unsubscribe")
_BOILERPLATE = re.compile(
    r"(?i)\s*(sent from (my |outlook|mail for|yahoo)|get outlook for |\\$"
    r"|\[?(caution|external)\b.{0,60}\b(outside|external))"
)
_SIGN_OFF = re.compile(
    r"(?i)\s*((best|kind|warm|with best|thanks (and|&)) )?(regards|wishes)\s*([,.!] ?\w*)?$"
    r"|\s*(best|cheers|sincerely|thanks|thank you|many thanks|v/r|br),?$"
)
_WORD = re.compile(r"\w+")
#: What follows a sign-off is a signature if it has no more lines than this, and no sentence.
_SIGNATURE_LINES = 8
_SENTENCE = re.compile(r"\s*([a-z]+ \S+ \S|(\S+\s+){8}\S|.*\?$)")


def own_words(text: str, name: str = "") -> str:
    """The lines that the writer called `name` wrote, above, below or between the quotes."""
    lines = _RUN_ON.sub(r"\n\g<0>\n", text).splitlines()
    kept: list[str] = []
    at = 0
    while at < len(lines):
        line = lines[at]
        if _QUOTED.match(line) or _BOILERPLATE.match(line):
            at += 1
        elif length := _attribution(lines, at):
            at += length
            if not _quote_follows(lines, at):
                break
        elif _ends_text(lines, at):
            break
        else:
            if not _RULE.match(line):
                kept.append(line.rstrip())
            at += 1
    return without_addresses(re.sub(r"\n{3,}", "\n\n", "\n".join(_unsigned(kept, name)))).strip()


def without_addresses(text: str) -> str:
    """Text with no e-mail address in it, since a reason may quote any of its words."""
    return _ADDRESS_WITH_BRACKETS.sub("", text) if "@" in text or " at " in text else text


def _attribution(lines: list[str], at: int) -> int:
    """How many lines from `at` introduce a quote, or 0. Mail programs wrap the long ones."""
    most = _ATTRIBUTION_LINES if _ATTRIBUTION_START.match(lines[at]) else 1
    for length in range(1, most + 1):
        joined = " ".join(lines[at : at + length]).rstrip()
        short = len(joined) <= _LONGEST_ATTRIBUTION
        # "The manual's author wrote:" is the writer's own line, unless a quote follows it.
        if short and joined.endswith((":", "\uff1a")) and _WROTE.search(joined):
            mailed = _DATED.search(joined) and (most > 1 or "@" in joined)
            return length if mailed or _quote_follows(lines, at + length) else 0
    return 0


def _quote_follows(lines: list[str], at: int) -> bool:
    following = (lines[number] for number in range(at, len(lines)) if lines[number].strip())
    return _QUOTED.match(next(following, "")) is not None


def _ends_text(lines: list[str], at: int) -> bool:
    line, following = lines[at], lines[at + 1 : at + 1 + _HEADER_LINES]
    if _FROM_HEADER.match(line):
        return any(map(_NEXT_HEADER.match, following))
    if _RULE.match(line):
        return any(map(_FOOTER.search, following[:2]))
    return _END.match(line) is not None


def _unsigned(lines: list[str], name: str) -> list[str]:
    """The lines before a closing "Regards," or the writer's name, and what stands under that."""
    written = [number for number, line in enumerate(lines) if line]
    own, end = set(_WORD.findall(name.casefold())), len(lines)
    for number in reversed(written[1:][-_SIGNATURE_LINES - 1 :]):
        words = _WORD.findall(lines[number].casefold())
        if _SIGN_OFF.match(lines[number]) or (words and own.issuperset(words)):
            end = number
        elif _SENTENCE.match(lines[number]):
            break
    return lines[:end]
