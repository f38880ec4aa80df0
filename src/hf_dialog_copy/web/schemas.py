"""The API's requests and answers, with their limits."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, Field

from ..assistant import MAX_SUGGESTIONS, Case, Word
from ..assistant.candidates import Kind
from ..dataset_scripts.answers import MAX_ANSWER_CHARACTERS
from ..inputs.chats import MAX_TYPED_CHARACTERS

MAX_BODY_BYTES, MAX_MESSAGES, MAX_CHARACTERS = 1_000_000, 1000, 100_000

Reply = Annotated[str, Field(max_length=MAX_TYPED_CHARACTERS)]
Name = Annotated[str, Field(max_length=200)]


class Message(BaseModel):
    role: Name = Field(description="`user`, `assistant`, or `tool` for a record")
    content: (
        Annotated[str, Field(max_length=MAX_CHARACTERS)] | list[Any] | dict[str, Any] | None
    ) = None


class Conversation(BaseModel):
    messages: list[Message] = Field(
        min_length=1,
        max_length=MAX_MESSAGES,
        examples=[[{"role": "user", "content": "Where is order QX-48213?"}]],
    )
    facts: dict[str, Any] | None = Field(None, examples=[{"customer name": "Ada"}])
    act: Name | None = Field(None, description="The dialogue act to perform", examples=[None])

    @property
    def chat(self) -> list[dict[str, Any]]:
        return [{"role": message.role, "content": message.content} for message in self.messages]


class DraftRequest(Conversation):
    agent: Name = Field("", description="Who will send it. Their own wording is preferred")
    now: datetime | None = Field(
        None,
        description="The local time, which a greeting should fit",
        examples=["2027-01-04T15:30:00+01:00"],
    )
    follow_up: bool = Field(
        False, description="A last message from `assistant` has been sent, and the next is wanted"
    )

    @property
    def options(self) -> dict[str, Any]:
        """As `suggest` and `complete` take them."""
        return {name: getattr(self, name) for name in ("facts", "agent", "now", "follow_up")}


class SuggestRequest(DraftRequest):
    count: int = Field(3, ge=1, le=MAX_SUGGESTIONS)
    typed: Reply = Field("", description="What every suggestion begins with")
    sources: bool = Field(
        False,
        description="Add where each word came from",
        validation_alias=AliasChoices("sources", "explain"),
    )


class Suggestion(BaseModel):
    reply: str
    confidence: float
    is_reliable: bool
    kind: Kind
    case: str | None = Field(description="The id of the past conversation or approved answer")
    act: str | None
    words: list[Word] | None = None


class Suggestions(BaseModel):
    suggestions: list[Suggestion]
    is_truncated: bool = Field(description="Whether only the two ends of the last turn were read")
    cases: list[Case] | None = None


class CompleteRequest(DraftRequest):
    typed: Reply = Field(examples=["Your order "])


class Offered(BaseModel):
    reply: Reply
    is_reliable: bool | None = None
    kind: Name | None = None
    case: str | None = None


class FeedbackRequest(Conversation):
    offered: list[Offered | Reply] = Field(
        [],
        max_length=MAX_SUGGESTIONS,
        description="The suggestions as they came, or their texts",
        validation_alias=AliasChoices("offered", "suggestions"),
    )
    sent: Reply = Field(validation_alias=AliasChoices("sent", "reply"))
    customer: Name = Field("", description="Their address or id, for `cases remove --customer`")
    conversation: Name = Field("", description="Its id, if possible the one that exports have")
    agent: Name = Field("", description="Who sent the reply")
    completed: int = Field(0, ge=0, description="Characters that were taken from completions")
    id: Name = Field("", description="With one, a request can safely be sent again")


class Answer(BaseModel):
    id: Name = Field("", description="That of an answer to replace")
    text: str = Field(min_length=1, max_length=MAX_ANSWER_CHARACTERS)
    questions: list[Annotated[str, Field(max_length=2000)]] = Field([], max_length=100)
    title: Name = ""
    scope: Annotated[dict[Name, Name], Field(max_length=20)] | Name = Field(
        {}, description="The facts that a conversation needs for it", examples=[{"brand": "Lumo"}]
    )
    version: int = Field(0, ge=0, description="As it was read. An outdated one is refused")


class NewAnswer(Answer):
    replace: bool = Field(False, description="Let it win any conflict")


class StoredAnswer(Answer):
    uses: int = Field(description="How often it was sent")


class PhraseRule(BaseModel):
    old: str = Field(examples=["5-7 days"])
    new: str | None = Field(description="Null retires it", examples=["10 days"])


class Done(BaseModel):
    summary: str


class Change(BaseModel):
    time: float = Field(description="In seconds since 1970")
    by: str
    action: str = Field(description="`approve`, `delete`, `retire`, `replace` or `restore`")
    subject: str = Field(description="A phrase, or the ids of approved answers")
    new: str | None
