"""Schema-Guided Dialogue (Rastogi et al., 2020). An agent's turn keeps its first act."""

from collections.abc import Iterator
from typing import Any

from ..dialogue import ASSISTANT, USER, Dialogue, Turn
from ..utils.errors import InputError, located
from .files import DataFile
from .options import Notes, ReadOptions
from .tables import json_records


def recognises(file: DataFile) -> bool:
    keys = ('"dialogue_id"', '"turns"', '"frames"')
    return file.suffix == ".json" and all(key in file.head for key in keys)


def read(file: DataFile, options: ReadOptions, notes: Notes) -> Iterator[Dialogue]:
    with located(file.name):
        for place, record in json_records(file):
            try:
                yield Dialogue(record["dialogue_id"], [_turn(turn) for turn in record["turns"]])
            except (KeyError, TypeError) as error:
                raise InputError(f"{place} is not an SGD dialogue ({error!r}).") from error


def _turn(turn: dict[str, Any]) -> Turn:
    if turn["speaker"] != "SYSTEM":
        return Turn(USER, turn["utterance"])
    acts = (action["act"].lower() for frame in turn["frames"] for action in frame["actions"])
    return Turn(ASSISTANT, turn["utterance"], next(acts, None))
