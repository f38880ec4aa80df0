"""The one `GenerationMixin` subclass: prompt in, prompt and reply out, as a causal LM would."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Generator, Tensor
from transformers import GenerationConfig, GenerationMixin, TokenizersBackend

from ..acts import Acts, act_numbers
from ..batching import IGNORED, Row, encode_row, padded
from ..configuration import DialogConfig
from ..dialogue import Turn
from ..errors import InputError
from ..precision import generation_precision
from ..retrieval import CaseBank
from ..tokenization import PAD_ID, SAYS_ID
from ..words import split_words
from .loop import decode, is_plain_greedy
from .prompt import Chat, Prompt, as_chat, read_chat, read_prompt
from .spelling import SpelledReply, spelled_ids, spelled_scores, stream
from .state import DecoderState


class DialogGenerationMixin(GenerationMixin):
    config: DialogConfig
    tokenizer: TokenizersBackend
    vocabulary: dict[str, int]
    case_bank: CaseBank

    def current_bank(self) -> CaseBank:
        raise NotImplementedError

    def start(self, rows: Sequence[Row], acts: Tensor, dice: Generator | None) -> DecoderState:
        """The decoder's state before the first word.

        Args:
            acts: [B] places in `config.acts`, or -100 where none was asked for.
            dice: What draws a latent variable. Without them the conversation fixes it.
        """
        raise NotImplementedError

    def likeliest(self: Any, ids: Tensor, state: Any) -> tuple[Tensor, Any]:
        """The likeliest words [B, 1] after `ids` [B, 1], and the next state."""
        output = self(ids, cache=state)
        return output.logits.max(-1).indices, output.cache

    @torch.inference_mode()
    def begin(
        self: Any, rows: Sequence[Row], acts: Sequence[int | None], dice: Generator | None = None
    ) -> DecoderState:
        numbers = [IGNORED if act is None else act for act in acts]
        return self.start(rows, torch.tensor(numbers, device=self.device), dice)

    @torch.no_grad()
    def generate(
        self: Any,
        inputs: Tensor | None = None,
        generation_config: GenerationConfig | None = None,
        *,
        attention_mask: Tensor | None = None,
        cases: Sequence[Chat] | Sequence[Sequence[Chat]] | None = None,
        dialog_act: Acts = None,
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
        """
        inputs = kwargs.pop("input_ids", inputs)
        options = _options_set(self.generation_config, generation_config, kwargs)
        if inputs is None:
            inputs = torch.zeros((1, 0), dtype=torch.long)
        kept = inputs != PAD_ID if attention_mask is None else attention_mask.bool()
        prompts = [
            read_prompt(ids[mask].tolist(), self.tokenizer, self.config)
            for ids, mask in zip(inputs, kept, strict=True)
        ]
        rows = [
            encode_row(prompt.turns, its_cases, self.vocabulary, self.config)
            for prompt, its_cases in zip(prompts, self._cases_for(prompts, cases), strict=True)
        ]
        acts = act_numbers(dialog_act, self.config.acts, len(rows))
        count = options.get("num_return_sequences", 1)
        inputs = inputs.repeat_interleave(count, 0)
        sources = _each(list(zip(rows, prompts, strict=True)), count)
        if self.config.has_latent:  # each reply is then a search of its own, from its own draw
            prompts, rows, acts = (_each(prompts, count), _each(rows, count), _each(acts, count))
            kwargs["num_return_sequences"] = 1
        varied = count > 1 or options.get("do_sample")
        with generation_precision(self.device):
            start = self.begin(rows, acts, torch.default_generator if varied else None)
            first_ids, start = self._after_begun(prompts, rows, start)
            output = self.search(first_ids, start, generation_config, **kwargs)
        decoded = (output if isinstance(output, Tensor) else output.sequences)[:, 1:].tolist()
        replies = [
            SpelledReply.of(ids, row.vocabulary, prompt, self)
            for ids, (row, prompt) in zip(decoded, sources, strict=True)
        ]
        if streamer:
            streamer.put(inputs.cpu())
            stream(replies, streamer)
        return _spelled_out(output, inputs, replies, len(self.vocabulary))

    def search(
        self: Any,
        first_ids: Tensor,
        start: DecoderState,
        generation_config: GenerationConfig | None = None,
        **kwargs: Any,
    ) -> Any:
        """The stock `generate` from a decoder's state, in the ids of the extended vocabulary."""
        options = _options_set(self.generation_config, generation_config, kwargs)
        if is_plain_greedy(options):
            return decode(self, first_ids, start, options["max_new_tokens"])
        rows = torch.arange(len(first_ids), device=self.device)  # repeated for each beam
        return super().generate(
            first_ids, generation_config, start=start, start_rows=rows, **kwargs
        )

    def reply(self: Any, chats: Sequence[Chat], **options: Any) -> list[str]:
        """The text of the next reply in each chat. `options` go to `generate`."""
        prompts = self.tokenizer.apply_chat_template(
            [as_chat(read_chat(chat, self.config), self.config) for chat in chats],
            add_generation_prompt=True,
            padding=True,
            return_tensors="pt",
        )
        sequences = self.generate(**prompts, **options | {"return_dict_in_generate": False})
        replies = sequences[:, prompts["input_ids"].shape[1] :]
        return self.tokenizer.decode(replies, skip_special_tokens=True)

    def _cases_for(self, prompts: list[Prompt], given: Any) -> list[list[Sequence[Turn]]]:
        config, bank = self.config, self.current_bank()
        if given is None:
            found = bank.search([prompt.turns for prompt in prompts], config.num_cases)
            return [[case.turns(config.case_turns) for case in row] for row in found]
        if any(given) and config.num_cases == 0:
            raise InputError("This model was trained with no cases and cannot read any.")
        if not given or (given[0] and isinstance(given[0][0], Mapping)):
            given = [given] * len(prompts)
        if len(given) != len(prompts):
            raise InputError(f"Got {len(given)} lists of cases for {len(prompts)} conversations.")
        return [[read_chat(chat, config) for chat in row] for row in given]

    def _after_begun(
        self: Any, prompts: list[Prompt], rows: list[Row], state: DecoderState
    ) -> tuple[Tensor, DecoderState]:
        """The decoder's next input [B, 1], and its state after any reply already begun."""
        begun = [
            [SAYS_ID, *row.vocabulary.encode(split_words(prompt.begun.rstrip()))]
            for prompt, row in zip(prompts, rows, strict=True)
        ]
        ids = padded([words[::-1] for words in begun]).flip(1).to(self.device)  # padded left
        for column in ids[:, :-1].T:
            state = self(column[:, None], cache=state).cache.keep(column == PAD_ID, state)
        return ids[:, -1:], state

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


def _options_set(*layers: GenerationConfig | dict[str, Any] | None) -> dict[str, Any]:
    """Later layers win, as they do in `GenerationMixin.generate`."""
    return {
        name: value
        for layer in filter(None, layers)
        for name, value in (layer if isinstance(layer, dict) else vars(layer)).items()
        if value is not None and not name.startswith("_")
    }


def _each(items: list[Any], count: int) -> list[Any]:
    return [item for item in items for _ in range(count)]


def _spelled_out(output: Any, prompt: Tensor, replies: list[SpelledReply], size: int) -> Any:
    """The output of `GenerationMixin.generate`, in the tokenizer's ids and after the prompt."""
    ids = spelled_ids(replies).to(prompt.device)
    sequences = torch.cat([prompt, ids], 1)
    if isinstance(output, Tensor):
        return sequences

    beams = output.get("beam_indices")
    spelled: dict[str, Any] = {
        name: spelled_scores(replies, output[name], beams, size)
        for name in ("scores", "logits")
        if name in output
    }
    if beams is not None:
        own_row = torch.arange(len(replies), device=prompt.device)[:, None]
        spelled["beam_indices"] = torch.where(ids != PAD_ID, own_row, -1)
    return type(output)(**{**output, **spelled, "sequences": sequences, "cache": None})
