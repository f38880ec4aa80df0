"""Which column of a table, or key of a record, holds what."""

import re
from functools import cached_property, lru_cache

from ..utils.errors import InputError
from .options import NO_COLUMN, ReadOptions

_CONVERSATION = "conversation|conv|convo|ticket|session|dialogue|dialog|chat|thread|hearing|case"

_CUSTOMER = "customer|requester|contact|client|visitor"
_TIMES = (
    "timestamp(ms)?|datetime|sentat|sent|时间|发送时间",
    "createdat|created|createdtime|ts",
    "time",
    "date",
)
# For each field, patterns in order of preference. Names are compared without case or spacing.
USUAL_NAMES: dict[str, tuple[str, ...]] = {
    "id": (
        rf"({_CONVERSATION})(id|no|nr|num|number|key|ref|uuid)|会话id|会话编号|对话id|工单号",
        rf"{_CONVERSATION}|会话",
        "id",
    ),
    "role": (
        "role|角色",
        "(speaker|author|sender|user|participant)(role|type)",
        "speaker|说话人|发言人",
        "author|sender|from|发送者|发送方",
        "(speaker|author|sender)name|who|party|direction",
    ),
    "text": (
        "plainbody",
        "text|content|message|body|utterance|message(text|body|content)|内容|消息|消息内容|文本",
        "value|msg|comment",
    ),
    "order": (
        "(turn|message|utterance)(no|nr|num|number|index|idx)|turn|turnid|seq|sequence|序号|轮次",
        *_TIMES,
    ),
    "date": ("date",),
    "time": _TIMES,
    "lines": ("lines",),
    "weight": ("weight",),
    "parent": ("(in)?(response|reply)to(tweet|status|message|comment|post)?(id)?|parent(\\w*id)?",),
    "own_id": ("(tweet|status|message|comment|post|msg)id", "id"),
    "inbound": ("(is)?(inbound|incoming)",),
    "author_name": ("(speaker|author|sender|from|user)(full|screen)?name",),
    "author_id": ("(speaker|author|sender|from|user)id",),
    "author_email": ("(speaker|author|sender|from|user)e?mail(address)?", "e?mail(address)?"),
    "customer_name": (f"({_CUSTOMER})(full)?name", _CUSTOMER),
    "customer_id": (f"({_CUSTOMER})id", _CUSTOMER),
    "customer_email": (f"({_CUSTOMER})e?mail(address)?",),
    "subject": ("(ticket)?subject",),
    "act": ("act|dialogact|dialogueact",),
    "context": ("context|history|prompt|question|query|input|instruction|问题",),
    "reply": ("reply|response|answer|completion|output|回复|回答",),
    "messages": ("messages", "conversations|conversation|turns|dialogue|dialog|chat|comments"),
}
_PUBLIC = re.compile("(is)?public")
_PRIVATE = re.compile("(is)?(private|internal|note|privatenote|internalnote|内部备注)")
_AGENT = re.compile("(agent|assignee|operator|advis[eo]r)(name|id|e?mail)?")
_KIND = re.compile("(message|comment|part)?(type|kind)|visibility")


_WORDS_IN_A_NAME = 4


class NoMessages(InputError):
    """A file or record in which no message can be found."""


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


class Columns:
    usual = USUAL_NAMES

    def __init__(self, names: tuple[str, ...], options: ReadOptions) -> None:
        self.names, self.options = names, options
        self._found: dict[str, str | None] = {}
        self.public = [name for name in names if _PUBLIC.fullmatch(_plain(name))]
        self.private = [name for name in names if _PRIVATE.fullmatch(_plain(name))]
        self.agents = [name for name in names if _AGENT.fullmatch(_plain(name))]
        self.kinds = [name for name in names if _KIND.fullmatch(_plain(name))]

    def __getitem__(self, field: str) -> str | None:
        if field not in self._found:
            self._found[field] = self._find(field)
        return self._found[field]

    def _find(self, field: str) -> str | None:
        flag = getattr(self.options, f"{field}_column", None)
        if flag in self.names:
            return self._only([name for name in self.names if name == flag], field)
        for pattern in [re.escape(_plain(flag))] if flag else self.usual[field]:
            if found := [name for name in self.names if re.fullmatch(pattern, _plain(name))]:
                return self._only(found, field)
        return None

    @cached_property
    def texts(self) -> list[str]:
        """The text's column and, where that is a help desk's plain copy, the original."""
        is_copy = _plain(self["text"] or "") == "plainbody" and not self.options.text_column
        originals = [n for n in self.names if is_copy and _plain(n) in ("body", "htmlbody")]
        return [name for name in (self["text"], *sorted(originals)) if name]

    def _only(self, found: list[str], field: str) -> str:
        if len(found) > 1 and hasattr(self.options, f"{field}_column"):
            raise InputError(
                f"the columns {', '.join(map(repr, found))} could each be the {field}. "
                f"Choose one with --{field}-column."
            )
        return found[0]

    @cached_property
    def has_turns(self) -> bool:
        return not self.options.reply_column and bool(self["role"] and self["text"])

    @property
    def has_pairs(self) -> bool:
        return bool(self["reply"] and self["context"])

    @property
    def is_header(self) -> bool:
        has_chats = self["messages"] and self["id"] not in (None, self["messages"])
        return self.has_turns or self.has_pairs or bool(has_chats)

    def check_flags(self) -> None:
        for field in ("id", "order", "act"):
            flag = getattr(self.options, f"{field}_column")
            if flag not in (None, NO_COLUMN) and not self[field]:
                raise InputError(f"--{field}-column {flag!r} is not among {self._listed}.")

    def unclear(self) -> InputError:
        missing = [field for field in ("role", "text") if not self[field]] or ["context", "reply"]
        if any(len(name.split()) > _WORDS_IN_A_NAME for name in self.names):  # it is a message
            return NoMessages(
                "it has no header row that names a speaker and a text, and is no known export. "
                "docs/data.md lists the layouts."
            )
        return NoMessages(
            f"cannot tell which of {self._listed} holds the {' and the '.join(missing)}. "
            f"Pass {' and '.join(f'--{field}-column' for field in missing)}"
            " (for one exchange a row, --context-column and --reply-column)."
        )

    @property
    def _listed(self) -> str:
        return "the columns " + ", ".join(repr(name[:40]) for name in self.names[:30] if name)


columns_of = lru_cache(maxsize=256)(Columns)
