from typing import Any, ClassVar

from transformers import PreTrainedConfig

from ..dialogue import ASSISTANT, USER
from ..text.tokenizer import END_ID, PAD_ID
from ..utils.errors import InputError

FORMAT_VERSION = 3
MAX_CASE_WORDS = 1024  # of a reply, that aligned copy reads


class DialogConfig(PreTrainedConfig):
    """What every model has: how it reads a conversation, and its word vectors.

    Args:
        embedding_size: Width of a word's vector.
        common_vocab_size: Ids in the first level of the generator's softmax.
        dropout: Probability of dropping a unit.
        roles: The speakers. The first is the one who replies, the second is the main other party.
        acts: The dialogue acts that a reply can be asked to perform.
        reads_records: Whether the network reads `tool` messages. They fill blanks in any case.
        max_turns: Turns of context that are read, counted from the latest.
        max_turn_words: Words read of a turn. A longer one keeps its start and its end.
        max_context_words: If set, earlier turns are dropped until the rest fit, or one is left.
        max_reply_words: Words learnt of a reply and, without aligned copy, the most written.
        num_cases: Similar cases to copy from. With 0 there is no horizontal copy.
        case_turns: Turns of a case that are read before its reply.
        aligned_copy: Copy from cases by the decoder's own states, in place of the paper's
            attention. Only CCN can.
        ranking, choice: The weights that were fitted on the validation data, for finding cases and
            for choosing among replies. Without them, defaults serve.
        privacy: Whether private details were kept out of the vocabulary, weights and case bank.
        min_customers: The fewest customers who must have been sent some wording, for it to be
            offered to others. With 1, or without `privacy`, any wording may be.
        moderates: Whether swearing, and titles that may be wrong, are kept out of replies.
        may_hold_details: Whether its weights and vocabulary are from before today's privacy rules.
        training_steps: Steps that its latest training took.
        digest: Of the weights and vocabulary that this config was saved with.
    """

    copies_words: ClassVar[bool] = True  # from the conversation
    reads_cases: ClassVar[bool] = True
    follows_acts: ClassVar[bool] = False
    has_latent: ClassVar[bool] = False  # so its replies can vary under any decoding

    format_version: int = FORMAT_VERSION
    vocab_size: int = 8000
    embedding_size: int = 128
    common_vocab_size: int = 1280
    dropout: float = 0.2
    roles: list[str] | tuple[str, ...] = (ASSISTANT, USER)
    acts: list[str] | tuple[str, ...] = ()
    reads_records: bool = False
    max_turns: int = 12
    max_turn_words: int = 128
    max_context_words: int | None = None
    max_reply_words: int = 64
    num_cases: int = 3
    case_turns: int = 0
    aligned_copy: bool = False
    ranking: dict[str, float] | None = None
    choice: dict[str, float] | None = None
    privacy: bool = True
    min_customers: int = 2
    moderates: bool = True
    may_hold_details: bool = False
    training_steps: int = 0
    digest: str | None = None
    pad_token_id: int = PAD_ID
    eos_token_id: int = END_ID

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise InputError(
                f"This model has format version {self.format_version}, newer than this release "
                f"reads ({FORMAT_VERSION}). Upgrade hf_dialog_copy."
            )
        self.roles, self.acts = list(self.roles), list(self.acts)
        super().__post_init__(**kwargs)

    @property
    def attends_to_cases(self) -> bool:
        """Whether its network reads them, as in the paper, and so is trained with them."""
        return self.num_cases > 0 and not self.aligned_copy

    @property
    def aligns_cases(self) -> bool:
        return self.num_cases > 0 and self.aligned_copy

    @property
    def max_new_words(self) -> int:
        """Aligned copy can follow a case for longer than any reply that was learnt."""
        return max(self.max_reply_words, MAX_CASE_WORDS * self.aligned_copy)

    @property
    def shares_only(self) -> bool:
        """Whether it offers only wording that several customers were sent."""
        return self.privacy and self.min_customers > 1

    @property
    def reply_role(self) -> str:
        return self.roles[0]

    @property
    def other_role(self) -> str:
        return self.roles[1]

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Do nothing: a saved folder holds a stub that imports this package, not a copy of it."""


class Seq2SeqConfig(DialogConfig):
    """What CCN shares with the baselines that have its decoder.

    Args:
        role_size: Width of a role's vector.
        hidden_size: Width of every state. Each direction of a Bi-LSTM has half.
        l2_weight: Lambda in Eq. 11.
        static_word_attention: Copy by the word attention of Eq. 2 as printed, which is the same
            at every decoding step.
    """

    role_size: int = 16
    hidden_size: int = 128
    l2_weight: float = 0.0
    static_word_attention: bool = False
