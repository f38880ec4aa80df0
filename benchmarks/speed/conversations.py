"""The conversations that every system is given."""

from pathlib import Path
from typing import NamedTuple

from hf_dialog_copy import CCNConfig
from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.dialogue import examples_of
from hf_dialog_copy.inputs import Chat, as_chat


class Exchange(NamedTuple):
    chat: Chat  # as many turns as our default model reads
    reply: str


def exchanges_in(file: Path) -> list[Exchange]:
    config, corpus = CCNConfig(), read_corpus(file)
    return [
        Exchange(as_chat(example.context(config.max_turns), config), example.reply.content)
        for dialogue in corpus.dialogues
        for example in examples_of(dialogue, corpus.reply_role)
    ]


def as_text(chat: Chat) -> str:
    return " ".join(f"{message['role']}: {message['content']}" for message in chat)
