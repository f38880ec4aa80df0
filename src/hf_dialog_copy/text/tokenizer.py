"""The tokenizer, its chat template, and ids for words outside the vocabulary.

The tokenizer is a stock one that spells unknown words in bytes, so any text passes through it
whole. A model shares its ids for known words, and gives each unknown word one extended id.
"""

from collections.abc import Iterable, Sequence

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers
from transformers import TokenizersBackend

from ..dialogue import MAX_MESSAGE_CHARACTERS
from .blanks import Blank
from .cleaning import PART_TYPES
from .shapes import Shape, shape_of
from .words import GLUE, WORD_PATTERN

PAD, TURN, SAYS, END = MARKERS = ("<|pad|>", "<|turn|>", "<|says|>", "<|end|>")
PAD_ID, TURN_ID, SAYS_ID = range(3)
FIRST_BYTE_ID = 3
END_ID = FIRST_BYTE_ID + 256  # a model generates this id and those above it
MAX_PROMPT_MESSAGES = 100  # more than any preset's turns, as a turn can be several messages

_RESERVED = [PAD, TURN, SAYS, *(f"<0x{byte:02X}>" for byte in range(256)), END]

# A marker that somebody typed gets `GLUE` inside it, so it stays text. Decoding removes the glue.
_AS_TEXT = "".join(f" | replace('{marker}', '<{GLUE}{marker[1:]}')" for marker in MARKERS)
CHAT_TEMPLATE = (
    """\
{%- for message in messages[-MAX_MESSAGES:] -%}
  {%- if message.content is string -%}
    {%- set content = message.content -%}
  {%- elif message.role == 'tool' and message.content
      and message.content | rejectattr('type', 'in', PART_TYPES) | list -%}
    {%- set content = message.content | tojson -%}
  {%- else -%}
    {%- set parts = (message.content or []) | selectattr('text', 'defined') -%}
    {%- set content = parts | map(attribute='text') | join('\\n') -%}
  {%- endif -%}
  {%- if content | length > MAX_CHARACTERS -%}
    {{- raise_exception('A message is longer than the limit of MAX_CHARACTERS characters.') -}}
  {%- endif -%}
  <|turn|>{{ message.role AS_TEXT }}<|says|>{{ content AS_TEXT }}<|end|>
{%- endfor -%}
{%- if add_generation_prompt -%}<|turn|>assistant<|says|>{%- endif -%}
""".replace("MAX_MESSAGES", str(MAX_PROMPT_MESSAGES))
    .replace("MAX_CHARACTERS", str(MAX_MESSAGE_CHARACTERS))
    .replace("PART_TYPES", str(PART_TYPES))
    .replace(" AS_TEXT", _AS_TEXT)
)


def build_tokenizer(words: Iterable[str]) -> TokenizersBackend:
    """A tokenizer that knows `words`, as `split_words` gives them."""
    tokens = dict.fromkeys([*_RESERVED, GLUE, *Blank.RESERVED, *words])
    vocabulary = {token: index for index, token in enumerate(tokens)}
    backend = Tokenizer(models.BPE(vocabulary, [], byte_fallback=True, ignore_merges=True))
    backend.normalizer = normalizers.Prepend(GLUE + " ")  # so the first word has its space too
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(WORD_PATTERN), "isolated")
    backend.decoder = decoders.Sequence(
        [
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", 1, 0),  # the space of a reply's first word
            decoders.Replace(Regex(GLUE + " ?"), ""),
        ]
    )
    return TokenizersBackend(
        tokenizer_object=backend,
        pad_token=PAD,
        eos_token=END,
        extra_special_tokens=[TURN, SAYS],
        chat_template=CHAT_TEMPLATE,
        padding_side="left",
        truncation_side="left",
        clean_up_tokenization_spaces=False,
        model_input_names=["input_ids", "attention_mask"],
    )


def spell(text: str) -> list[int]:
    return [FIRST_BYTE_ID + byte for byte in text.encode()]


class ExtendedVocabulary:
    """The vocabulary, plus the unknown words of one conversation and its cases.

    The n-th unknown word has the id `len(vocabulary) + n * len(Shape) + shape`, so that a model
    reads a word's shape off its id.
    """

    def __init__(self, vocabulary: dict[str, int]) -> None:
        self.vocabulary = vocabulary
        self.unknown: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self.vocabulary) + len(self.unknown) * len(Shape)

    def encode(self, words: Sequence[str]) -> list[int]:
        known = self.vocabulary.get
        return [known(word) or self._extended_id(word) for word in words]

    def get(self, word: str) -> int:
        """Its id, or `PAD_ID` if it has none yet."""
        return self.vocabulary.get(word) or self.unknown.get(word, PAD_ID)

    def peek(self, words: Sequence[str]) -> list[int]:
        """Ids for a model to read, that add no word. A new one has only its shape."""
        return [self.get(word) or len(self) + shape_of(word) for word in words]

    def _extended_id(self, word: str) -> int:
        return self.unknown.setdefault(word, len(self) + shape_of(word))

    def decode(self, ids: Sequence[int], tokenizer: TokenizersBackend) -> list[str]:
        """The reverse of `encode`."""
        unknown = {word_id: word for word, word_id in self.unknown.items()}
        token = tokenizer.backend_tokenizer.id_to_token
        # An id from another row of the batch has no word here. It is chosen only when logits
        # processors have ruled out everything else.
        return [unknown.get(word_id) or token(word_id) or "" for word_id in ids]
