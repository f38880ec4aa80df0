"""A blind, shuffled sheet of several models' replies, for people to rate."""

import json
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import xlsxwriter

from ..dataset_scripts import Corpus
from ..dialogue import Example, examples_of
from ..evaluation import drafts_of
from ..modeling import DialogModel
from ..store.ingest import in_model_roles
from ..utils.errors import InputError
from .definitions import ITEM, Paper

SHEET, KEY = "sheet.xlsx", "key.json"
_TURNS_SHOWN, _CELL_CHARACTERS = 6, 30_000  # a cell holds 32,767


def export_sheet(
    models: Mapping[str, DialogModel], corpus: Corpus, paper: Paper, count: int, folder: Path
) -> int:
    """Write the sheet, and the key that raters must not see. Returns the number of rows."""
    if (folder / SHEET).exists() or (folder / KEY).exists():
        raise InputError(f"{folder} already holds a sheet or a key. Choose another --output.")
    role = corpus.require_examples().reply_role
    examples = [e for dialogue in corpus.dialogues for e in examples_of(dialogue, role)]
    if "Act" in paper.scales and not (examples := [e for e in examples if e.reply.act]):
        raise InputError("Rating acts needs replies that are labelled with one. Use --paper ccn.")
    # The same conversations each time, but an order that nobody can work out.
    examples, rng = (
        random.Random(0).sample(examples, min(count, len(examples))),
        random.SystemRandom(),
    )
    replies = {name: _replies(model, examples, role) for name, model in models.items()}

    rows, key = [], {}
    items = iter(rng.sample(range(10**7, 10**8), len(examples) * len(models)))
    for number, example in enumerate(examples):
        authors = defaultdict(list)  # the same reply is rated once, for all who wrote it
        for name in models:
            authors[replies[name][number]].append(name)
        for reply in rng.sample(list(authors), len(authors)):
            key[item := f"R{next(items)}"] = authors[reply]
            rows.append({ITEM: item, **dict(_shown(example, paper)), "Reply": reply})
    folder.mkdir(parents=True, exist_ok=True)
    scales = {name: list(scale) for name, scale in paper.scales.items()}
    (folder / KEY).write_text(json.dumps({"scales": scales, "items": key}), encoding="utf-8")
    _write_sheet(folder / SHEET, rows, paper)
    return len(rows)


def _replies(model: DialogModel, examples: list[Example], role: str) -> list[str]:
    own = [Example(in_model_roles(e.dialogue, role, model.config), e.position) for e in examples]
    return [draft.reply for draft in drafts_of(model, own, choose=model.config.aligned_copy)]


def _shown(example: Example, paper: Paper) -> Iterator[tuple[str, str]]:
    turns = example.context(_TURNS_SHOWN)
    yield "Conversation", "\n".join(f"{turn.role}: {turn.content}" for turn in turns)
    if "Act" in paper.scales:
        yield "Wanted", example.reply.act or ""


def _write_sheet(file: Path, rows: list[dict[str, str]], paper: Paper) -> None:
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet("Ratings")
        look: dict[str, Any] = {"text_wrap": True, "valign": "top", "num_format": "@"}
        text, columns = book.add_format(look), list(rows[0])
        sheet.write_row(0, 0, [*columns, *paper.scales], book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        for column, name in enumerate(columns):
            sheet.set_column(column, column, {"Conversation": 70, "Reply": 50}.get(name, 12))
            for number, row in enumerate(rows, 1):
                sheet.write_string(number, column, row[name][-_CELL_CHARACTERS:], text)
        for column, (name, scale) in enumerate(paper.scales.items(), len(columns)):
            meanings = "\n".join(f"{score}: {meaning}" for score, meaning in scale.items())
            rule = {"validate": "list", "source": list(scale), "input_message": meanings}
            sheet.data_validation(1, column, len(rows), column, rule | {"input_title": name})
            sheet.set_column(column, column, 12)
