"""What is new in a message: no quoted history, and no signature block."""

import quotequail
import regex

_may_quote = regex.compile(
    r"(?:wrote|écrit ?|escribió|escreveu|написал(?:\(а\))?|geschreven|写道"
    r"|(?:schrieb|skrev|schreef) .{0,200})[:：]$"
    r"|^\W{0,3}(?:From|Von|De|Van|Från|От) ?:|^-{2,} ?\w[\w ]+-{2,}$",
    regex.M,
).search
# quotequail knows neither of these ways to introduce a quotation.
_OTHER_INTRO = regex.compile(r"^.{0,200}(?:\n.{0,200})?(?:написал|写道)[:：]$(?=\s+>)", regex.M)
_DATED_LINE = regex.compile(r"^(?=.{0,20}\d)", regex.M)
_DEVICE = "iP|Android|Galaxy|Samsung|Pixel|BlackB|Huawei|phone|mobile"
_SENT_FROM = (
    rf"Sent from (?:my (?:{_DEVICE})|Yahoo Mail|Outlook|Mail for)|Get Outlook for|发自我的"
    r"|Von meinem \w+ gesendet|Envoyé de(?:puis)? mon|Enviado desde mi|Verstuurd vanaf mijn"
)
_ENDINGS = regex.compile(
    r"\n--\n(?:.{0,150}\n){0,12}.{0,150}\Z|\n-- \n(?s:.*)"  # a signature's own dashes
    rf"|(?:^|\n|(?<=[.!?]) )(?:{_SENT_FROM})[\w -]{{0,30}}(?:<http\S+>)?\.?\s*\Z"
)
_SIGN_OFF = regex.compile(
    r"\n(?:(?:best|kind|warm(?:est)?|many) )?(?:regards|wishes|thanks|thank you|best|cheers"
    r"|sincerely|mit freundlichen grüßen|viele grüße|cordialement|saludos)[,.!]?\n+.{1,40}"
    r"\K(?:\n+.{1,100}){1,8}\Z",
    regex.I,
)
_is_contact = regex.compile(r"@|www\.|https?:|\d[\d ().-]{6}| \| ").search
_is_sentence = regex.compile(r"^(?i:p\.? ?s\b)|(?:\b\p{Ll}+\b.{0,20}){3}[.!?]$", regex.M).search
_LINES_READ, _LONGEST_LINE = 200, 10_000


def new_text(text: str) -> str:
    r"""
    >>> new_text("Yes.\n\nOn 5 Mar 2024, Ann wrote:\n> Is it?")
    'Yes.'
    """
    if cue := "\n" in text and _may_quote(text):
        # quotequail's time grows with the square of some texts, so it sees only the lines nearby.
        lines, at = text.split("\n"), text.count("\n", 0, cue.start())
        start, end = max(0, at - 3), at + _LINES_READ
        near = "\n".join(lines[start:end])
        if (new := _without_history(near, has_top=start > 0)) != near:
            is_marked = lines[:end][-1].startswith(">")  # so an answer under it can be told
            below = [line for line in lines[end:] if is_marked and not line.startswith(">")]
            text = "\n".join([*lines[:start], new, *below]).strip()
    text = _ENDINGS.sub("", text).rstrip() or text
    # The farewell and the name are part of a reply's wording. What stands under them is not.
    block = _SIGN_OFF.search(text) if "\n" in text else None
    if block and _is_contact(block[0]) and not _is_sentence(block[0]):
        return text[: block.start()]
    return text


def _without_history(text: str, has_top: bool) -> str:
    if other := _OTHER_INTRO.search(text):
        dated = _DATED_LINE.search(other[0])
        return text[: other.start() + (dated.start() if dated else 0)].rstrip()
    if max(map(len, text.split("\n"))) > _LONGEST_LINE:
        return text
    parts = quotequail.unwrap(text) or {}
    top, bottom = parts.get("text_top", ""), parts.get("text_bottom", "")
    top = text[: text.find(top) + len(top)] if top else ""  # with the space before it
    intro = text[len(top) :].lstrip()[:200].split("\n")[0]
    # "On your site you wrote:" and "From: London / To: Paris" are what somebody typed.
    is_mail = {
        "reply": regex.search(r"\d|@", intro),
        "forward": "subject" in parts or "@" in parts.get("from", "") or "--" in intro,
    }
    if not is_mail.get(parts.get("type", "")):
        return text
    answers = [line for line in bottom.split("\n") if not line.startswith(">")]
    is_forwarded = parts["type"] == "forward" and not (top or has_top)
    return parts.get("text", "") if is_forwarded else "\n".join([top, *answers]).rstrip()
