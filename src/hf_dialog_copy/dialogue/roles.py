"""The names that speakers usually have in transcripts."""

import re
from functools import lru_cache
from unicodedata import normalize

from .turns import ASSISTANT, TOOL, USER

_SYNONYMS = {
    ASSISTANT: (
        "agent, support, support agent, customer support, customer service, service, operator, "
        "staff, rep, representative, advisor, adviser, admin, helpdesk, help desk, teammate, "
        "outgoing, outbound, gpt, chatgpt, ai, model, 客服, 坐席, 人工客服"
    ),
    USER: (
        "customer, client, visitor, end user, enduser, requester, contact, caller, guest, lead, "
        "human, prompter, incoming, inbound, 用户, 客户, 顾客, 访客, 买家"
    ),
    TOOL: "function, observation, ipython, tool result, tool response, function response",
    "judge": "justice, 法官, 审判员, 审判长",
    "plaintiff": "原告",
    "defendant": "被告",
    "bot": "chatbot, 机器人",
}
_USUAL = {name: role for role, names in _SYNONYMS.items() for name in names.split(", ")}

REPLYING_ROLES = (ASSISTANT, "judge", "bot")  # in order of preference
INSTRUCTION_ROLES = frozenset({"system", "developer", "function call", "tool call"})
COMMON_ROLES = frozenset({*_SYNONYMS, "counsel", "witness"} - {TOOL})


@lru_cache(maxsize=1024)
def usual_role(name: str) -> str:
    """
    >>> usual_role(" Support_Agent"), usual_role("ＷＩＴＮＥＳＳ:")
    ('assistant', 'witness')
    """
    plain = " ".join(re.sub(r"[-_.:]", " ", normalize("NFKC", name).casefold()).split())
    return _USUAL.get(plain, plain)
