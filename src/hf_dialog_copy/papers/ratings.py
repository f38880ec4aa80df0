"""Filled rating sheets, read back into means and Fleiss' kappa."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..dataset_scripts import ReadOptions
from ..dataset_scripts.columns import Columns
from ..dataset_scripts.files import DataFile
from ..dataset_scripts.options import Notes
from ..dataset_scripts.tables import cell, tables_in
from ..utils.errors import InputError, failure_named, located
from .definitions import ITEM

Scales = dict[str, list[int]]


def summarise(key_file: Path, sheets: Sequence[Path]) -> dict[str, dict[str, dict[str, Any]]]:
    """For each model and scale: the `mean` of all ratings, and the raters' `kappa`."""
    with failure_named(f"read {key_file} as the key of a rating sheet"):
        key = json.loads(key_file.read_bytes())
        scales, items = key["scales"], key["items"]
    if len({sheet.resolve() for sheet in sheets}) < len(sheets):
        raise InputError("A sheet is named twice. Give each rater's once.")
    raters = [_ratings_in(sheet, scales, items) for sheet in sheets]
    written = defaultdict(list)
    for item, models in items.items():
        for model in models:
            written[model].append(item)

    def figures(its_items: list[str], scale: str) -> dict[str, Any]:
        table = np.array([[rater[item][scale] for rater in raters] for item in its_items])
        return {"mean": float(table.mean()), "kappa": fleiss_kappa(table)}

    return {name: {s: figures(written[name], s) for s in scales} for name in sorted(written)}


def fleiss_kappa(ratings: np.ndarray) -> float | None:
    """Of [items, raters]. It is undefined for one rater, or if all ratings are the same."""
    raters, categories = ratings.shape[1], np.unique(ratings)
    if raters < 2 or len(categories) < 2:
        return None
    counts = (ratings[..., None] == categories).sum(1)
    agreement = (counts * (counts - 1)).sum(1).mean() / (raters * (raters - 1))
    chance = np.square(counts.mean(0) / raters).sum()
    return float((agreement - chance) / (1 - chance))


def _ratings_in(sheet: Path, scales: Scales, items: dict[str, Any]) -> dict[str, dict[str, int]]:
    ratings: dict[str, dict[str, int]] = {}
    # The reader of transcripts finds the header by two of its columns.
    options = ReadOptions(role_column=ITEM, text_column=next(iter(scales)))
    header = partial(Columns, options=options)
    for table in tables_in(DataFile(sheet, sheet.name), header, Notes()):
        for place, record in table.records:
            row = {str(name).strip().casefold(): value for name, value in record.items()}
            if item := cell(row, ITEM.casefold()):
                with located(f"{sheet}, {place}"):
                    if item not in items or item in ratings:
                        problem = "comes twice" if item in ratings else "is not in this key"
                        raise InputError(f"item {item} {problem}.")
                    ratings[item] = {name: _score(row, name, scales[name]) for name in scales}
    if missing := [item for item in items if item not in ratings]:
        raise InputError(
            f"{sheet} lacks {len(missing)} of the {len(items)} items, such as {missing[0]}. "
            f"Its {ITEM} column must stay."
        )
    return ratings


def _score(row: dict[str, Any], scale: str, scores: list[int]) -> int:
    text = cell(row, scale.casefold())
    with suppress(ValueError):
        if (number := float(text.replace(",", "."))) in scores:
            return int(number)
    found = f"is {text[:20]!r}" if text else "is empty"
    raise InputError(f"{scale} {found}. It must be one of {', '.join(map(str, scores))}.")
