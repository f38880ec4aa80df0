"""Each system as a function from conversations to replies, tokenising included."""

from collections.abc import Callable, Sequence
from pathlib import Path

import ctranslate2
import torch
from conversations import as_text
from fine_tuning import FLAN_T5
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

from hf_dialog_copy import suggest
from hf_dialog_copy.inputs import Chat
from hf_dialog_copy.modeling import load_model

SMOL_LM = "HuggingFaceTB/SmolLM2-135M-Instruct"

# A peer is also given our replies, and writes as many tokens as the longest of them takes it.
System = Callable[[Sequence[Chat], Sequence[str]], list[str]]


def ours(folder: Path) -> System:
    pipe = pipeline("text-generation", model=str(folder))

    def reply(chats: Sequence[Chat], _: Sequence[str]) -> list[str]:
        outputs = [pipe(chats[0])] if len(chats) == 1 else pipe(chats, batch_size=len(chats))
        return [output[0]["generated_text"][-1]["content"] for output in outputs]

    return reply


def three_suggestions(folder: Path) -> System:
    model = load_model(str(folder))
    return lambda chats, _: [suggest(model, chat).suggestions[0].reply for chat in chats]


def flan_t5() -> System:
    tokenizer = AutoTokenizer.from_pretrained(FLAN_T5)
    model = AutoModelForSeq2SeqLM.from_pretrained(FLAN_T5, dtype=torch.float32)

    def reply(chats: Sequence[Chat], like: Sequence[str]) -> list[str]:
        inputs = tokenizer(list(map(as_text, chats)), padding=True, return_tensors="pt")
        length = max(map(len, tokenizer(list(like)).input_ids))
        ids = model.generate(**inputs, min_new_tokens=length, max_new_tokens=length)
        return tokenizer.decode(ids, skip_special_tokens=True)

    return reply


def flan_t5_int8(folder: Path) -> System:
    if not folder.exists():
        converter = ctranslate2.converters.TransformersConverter(FLAN_T5)
        converter.convert(str(folder), quantization="int8")
    tokenizer = AutoTokenizer.from_pretrained(FLAN_T5)
    model = ctranslate2.Translator(
        str(folder), compute_type="int8", intra_threads=torch.get_num_threads()
    )

    def reply(chats: Sequence[Chat], like: Sequence[str]) -> list[str]:
        inputs = tokenizer(list(map(as_text, chats))).input_ids
        length = max(map(len, tokenizer(list(like)).input_ids))
        results = model.translate_batch(
            list(map(tokenizer.convert_ids_to_tokens, inputs)),
            beam_size=1,
            min_decoding_length=length,
            max_decoding_length=length,
        )
        return [tokenizer.convert_tokens_to_string(result.hypotheses[0]) for result in results]

    return reply


def smol_lm() -> System:
    tokenizer = AutoTokenizer.from_pretrained(SMOL_LM, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(SMOL_LM, dtype=torch.float32)

    def reply(chats: Sequence[Chat], like: Sequence[str]) -> list[str]:
        inputs = tokenizer.apply_chat_template(
            list(chats), add_generation_prompt=True, padding=True, return_tensors="pt"
        )
        length = 1 + max(map(len, tokenizer(list(like)).input_ids))  # and the end of the turn
        ids = model.generate(**inputs, min_new_tokens=length, max_new_tokens=length)
        return tokenizer.decode(ids[:, -length:], skip_special_tokens=True)

    return reply
