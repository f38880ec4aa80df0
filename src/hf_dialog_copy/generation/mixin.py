"""The one `GenerationMixin` subclass: prompt in, prompt and reply out, as a causal LM would."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain
from math import inf
from typing import Any

import torch
from torch import Tensor
from transformers import (
    GenerationConfig,
    GenerationMixin,
    LogitsProcessorList,
    StoppingCriteriaList,
    TokenizersBackend,
)

from ..dialogue.acts import Acts, act_numbers
from ..inputs import Chat, EncodedPrompt, Prompt, Reply, encode_prompt, read_chat, with_facts
from ..inputs.chats import GivenFacts, facts_for_each, split_begun
from ..inputs.facts import Facts
from ..inputs.guard import Guard
from ..inputs.replies import word_sequences
from ..inputs.template import read_prompt
from ..retrieval import CaseBank
from ..retrieval.retriever import Excluded
from ..text import Text
from ..utils.errors import InputError
from ..utils.precision import generation_precision
from .cases import distinct_cases, find_neighbours, read_cases, turns_read
from .completion import Completer
from .constraints import WordingConstraint
from .decoder import Decoder
from .loop import decode, is_plain_greedy
from .outputs import spelled_output, stream
from .state import DecoderState
from .stopping import StopStrings

Cases = Sequence[Chat] | Sequence[Sequence[Chat]] | None  # for all conversations, or for each
UNSUPPORTED = ("inputs_embeds", "output_attentions", "output_hidden_states", "assistant_model")
_SHORT = 64  # words
_SIGNED = 20  # of an agent's replies, which show how they sign
_EXACT = (
    "min_new_tokens",
    "max_time",
    "stop_strings",
    "stopping_criteria",
    "output_scores",
    "output_logits",
)


class DialogGenerationMixin(Decoder, GenerationMixin):
    """Finds a conversation's cases, and decodes a reply."""

    generation_config: GenerationConfig
    tokenizer: TokenizersBackend
    weights_version: int  # goes up whenever the weights may have changed

    def current_bank(self) -> CaseBank:
        raise NotImplementedError

    def encode_prompts(
        self,
        prompts: Sequence[Prompt],
        cases: Any = None,
        dialog_act: Acts = None,
        reserved: Sequence[str] = (),
        excluded: Sequence[Excluded] | None = None,
        rerank: bool = True,
    ) -> list[EncodedPrompt]:
        """The model's input for each prompt, with cases from the bank unless they are given.

        Args:
            excluded: For each prompt, the cases that it must not be shown.
        """
        config, bank, contexts = self.config, self.current_bank(), [p.turns for p in prompts]
        acts = act_numbers(dialog_act, config.acts, len(prompts))
        found: list[dict[str, Any]]
        if are_given := cases is not None:
            found, cases = [{}] * len(prompts), read_cases(cases, len(prompts), config)
        else:
            part_of: Callable[[str], str] = str
            if config.aligns_cases:
                part_of, found = bank.shared.sendable, []
                for near in find_neighbours(self, bank, prompts, excluded, rerank, acts):
                    best, weights = distinct_cases(near, config.num_cases, part_of)
                    found.append({"retrieved": best, "case_weights": weights, "neighbours": near})
            else:
                rows = bank.search(contexts, config.num_cases, excluded, rerank)
                found = [{"retrieved": list(map(bank.shared.edited_case, row))} for row in rows]
            cases = [[turns_read(case, config, part_of) for case in f["retrieved"]] for f in found]
        encoded = []
        for prompt, its, act, fields in zip(prompts, cases, acts, found, strict=True):
            given = [case[-1].content for case in its] if are_given else []
            facts = Facts(prompt.turns, self.vocabulary)
            agent = prompt.sender.agent
            own = [bank.replies[n] for n in bank.cases_by(agent)[-_SIGNED:]] if agent else None
            guard = Guard(
                bank.shared.limits, facts, config.reply_role, given, prompt.sender.now, own
            )
            fields = fields | {"guard": guard}
            encode = partial(
                encode_prompt,
                cases=its,
                vocabulary=self.vocabulary,
                config=config,
                act=act,
                reserved=reserved,
            )
            if prompt.begun[-1:].strip():
                completer = Completer(self, encode(prompt._replace(begun=""))._replace(**fields))
                prompt = prompt._replace(ending=completer.ending_of(prompt.begun))
            encoded.append(encode(prompt)._replace(**fields))
        return encoded

    def read_reply(
        self, prompt: EncodedPrompt, ids: list[int], options: Mapping[str, Any]
    ) -> Reply:
        """Decoded `ids` as words, without any loop or unfinished sentence, after the last check.

        A caller whose `options` ask for a few words, for scores or for a rule of their own gets
        the words just as they were decoded.
        """
        is_short = options.get("max_new_tokens", inf) < min(_SHORT, self.config.max_reply_words)
        is_exact = is_short or any(options.get(name) for name in _EXACT)
        return Reply.of(prompt, ids, self.tokenizer, tidy=not is_exact)

    def decode_chats(self, chats: Sequence[Chat], **options: Any) -> list[str]:
        """One decoding for each chat, as the pipeline does, with any options of `generate`."""
        parts = (split_begun(chat, self.config) for chat in chats)
        prompts = [Prompt(read_chat(chat, self.config), begun) for chat, begun in parts]
        streamer = options.pop("streamer", None)
        replies = self.draft(prompts, **options)[0] if prompts else []
        if streamer:
            stream(torch.zeros((len(replies), 0), dtype=torch.long), replies, streamer)
        return [reply.text for reply in replies]

    def generate(
        self,
        inputs: Tensor | None = None,
        generation_config: GenerationConfig | None = None,
        *,
        attention_mask: Tensor | None = None,
        streamer: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Draft replies, with the decoding options of `GenerationMixin.generate`.

        Lengths such as `max_new_tokens` count the reply's words. A copied word that the
        vocabulary lacks is one word, though it comes back as several ids.

        Args:
            inputs: Ids from `apply_chat_template`, or of plain text, which is one user turn.
            cases: Cases to use in place of the bank's: a list of chats that each end with a
                reply, or one such list for each row.
            dialog_act: The act that the reply should perform, or one for each row. With `None`
                the model chooses.
            facts: What is known of the case, such as `{"customer name": "Ada"}`, or one such
                mapping for each row. It means the same as a last message with the role `tool`.

        Example:
            >>> from transformers import AutoModel
            >>> model = AutoModel.from_pretrained("my-model")
            >>> inputs = model.tokenizer("Where is order QX-48213?", return_tensors="pt")
            >>> output = model.generate(**inputs, num_beams=2)
            >>> "QX-48213" in model.tokenizer.decode(output[0, inputs.input_ids.shape[1] :])
            True
        """
        inputs = kwargs.pop("input_ids", inputs)
        if inputs is None:
            inputs = torch.zeros((1, 0), dtype=torch.long)
        kept = inputs.ne(self.config.pad_token_id) if attention_mask is None else attention_mask > 0
        rows = (ids[mask].tolist() for ids, mask in zip(inputs, kept, strict=True))
        prompts = [read_prompt(row, self.tokenizer, self.config) for row in rows]
        replies, output = self.draft(prompts, generation_config=generation_config, **kwargs)
        inputs = inputs.repeat_interleave(len(replies) // len(inputs), 0)
        if streamer:
            stream(inputs, replies, streamer)
        return spelled_output(output, inputs, replies, self.config)

    @torch.no_grad()
    def draft(
        self,
        prompts: Sequence[Prompt],
        cases: Cases = None,
        dialog_act: Acts = None,
        generation_config: GenerationConfig | None = None,
        excluded: Sequence[Excluded] | None = None,
        rerank: bool = True,
        facts: GivenFacts = None,
        **kwargs: Any,
    ) -> tuple[list[Reply], Any]:
        """The replies to `prompts`, and the output of decoding in the extended vocabulary."""
        options = options_set(self.generation_config, generation_config, kwargs)
        refuse_unsupported(options)
        each_facts = zip(prompts, facts_for_each(facts, len(prompts)), strict=True)
        prompts = [p._replace(turns=with_facts(p.turns, its)) for p, its in each_facts]
        reserved = list(chain(*self._banned_words(options)))
        encoded = self.encode_prompts(prompts, cases, dialog_act, reserved, excluded, rerank)
        count = options.get("num_return_sequences", 1)
        each = [prompt for prompt in encoded for _ in range(count)]
        if self.config.has_latent:  # each reply is then a search of its own, from its own draw
            encoded, kwargs["num_return_sequences"] = each, 1
        generator = torch.default_generator if count > 1 or options.get("do_sample") else None
        with generation_precision(self.device):
            with torch.inference_mode():
                ids_and_state = self.start(encoded, generator)
            output = self.decode_replies(encoded, *ids_and_state, generation_config, kwargs)
        decoded = (output if isinstance(output, Tensor) else output.sequences)[:, 1:].tolist()
        return list(map(partial(self.read_reply, options=options), each, decoded)), output

    def decode_replies(
        self,
        encoded: Sequence[EncodedPrompt],
        ids: Tensor,
        state: DecoderState,
        config: GenerationConfig | None,
        kwargs: dict[str, Any],
    ) -> Any:
        """Decode on from `start`: in the fast loop if the options allow, or else the stock one."""
        options = options_set(self.generation_config, config, kwargs)
        if is_plain_greedy(options, self.config):
            return decode(self, encoded, ids, state, options["max_new_tokens"])
        if banned := self._banned_words(options):
            known = encoded[0].vocabulary
            width = len(known) if self.config.copies_words else len(self.vocabulary)
            kept = [words for words in map(known.encode, banned) if max(words) < width]
            kwargs = kwargs | {"bad_words_ids": kept or [[self.config.pad_token_id]]}
        if "stop_strings" in options:
            stop = StopStrings(options["stop_strings"], lambda ids: self._texts(encoded, ids))
            criteria = StoppingCriteriaList([*options.get("stopping_criteria", ()), stop])
            kwargs = kwargs | {"stopping_criteria": criteria, "stop_strings": None}
            kwargs.setdefault("tokenizer", self.tokenizer)
        if constraint := WordingConstraint.of(self, encoded):
            processors = [*(options.get("logits_processor") or ()), constraint]
            kwargs = kwargs | {"logits_processor": LogitsProcessorList(processors)}
        rows = torch.arange(len(ids), device=self.device)  # repeated for each beam
        return super().generate(ids, config, start=state, start_rows=rows, **kwargs)

    def _banned_words(self, options: Mapping[str, Any]) -> list[list[str]]:
        """The tokenizer's ids for a phrase are not those that the model writes it with."""
        phrases = map(self.tokenizer.decode, options.get("bad_words_ids", ()))
        return word_sequences(list(map(str, phrases)))

    def _texts(self, prompts: Sequence[EncodedPrompt], ids: Tensor) -> list[str]:
        """The text so far of each row of `ids`. Each prompt has the same number of rows."""
        each = (prompts[n * len(prompts) // len(ids)] for n in range(len(ids)))
        rows = zip(each, ids[:, 1:].tolist(), strict=True)
        return [Text(p.vocabulary.decode(row, self.tokenizer)).string for p, row in rows]

    def prepare_inputs_for_generation(
        self,
        input_ids: Tensor,
        start: DecoderState,
        start_rows: Tensor,
        cache: DecoderState | None = None,
        **kwargs: Any,
    ) -> dict[str, Any]:
        return {"input_ids": input_ids[:, -1:], "cache": cache or start.select(start_rows)}

    @classmethod
    def _supports_default_dynamic_cache(cls) -> bool:
        return False


def refuse_unsupported(options: Mapping[str, Any]) -> None:
    for name in UNSUPPORTED:
        if options.get(name) is not None and options[name] is not False:
            raise InputError(
                f"This model does not support {name}: it reads a prompt as turns of words, not as "
                "one run of tokens. hf_dialog_copy.suggest shows where each word came from."
            )


def options_set(*layers: GenerationConfig | dict[str, Any] | None) -> dict[str, Any]:
    """Later layers win, as they do in `GenerationMixin.generate`."""
    return {
        name: value
        for layer in filter(None, layers)
        for name, value in (layer if isinstance(layer, dict) else vars(layer)).items()
        if value is not None and not name.startswith("_")
    }
