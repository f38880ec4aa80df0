"""Approved answers from a table or JSON: questions with their answers, or macros without any."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ..dialogue import Answer, examples_of
from ..text.cleaning import cell_text, content_text, plain_text
from ..text.records import name_of
from ..utils.errors import InputError, located
from .columns import USUAL_NAMES, Columns
from .corpus import Source, read_corpus
from .files import find_files
from .options import Notes, ReadOptions
from .tables import cell, numbered_table, tables_in

MAX_ANSWER_CHARACTERS = 20_000


class _AnswerColumns(Columns):
    usual = USUAL_NAMES | {
        "context": (*USUAL_NAMES["context"], "questions|q|faq|examples|utterances"),
        "reply": (
            *USUAL_NAMES["reply"],
            "a|答案|(answer|reply|response|macro|canned|saved)(text|body|content|reply|response)",
            *USUAL_NAMES["text"],
            "macro|snippet|template",
        ),
        "title": ("title|标题", "shortcut|shortcode|trigger", "name|subject|topic|label"),
        "id": ("id|(answer|faq|macro)id|key",),
        "scope": ("scope",),
    }

    @property
    def is_chat(self) -> bool:
        return bool(self["messages"] or self.has_turns) and not self.has_pairs

    @property
    def is_header(self) -> bool:
        return bool(self["reply"])

    def unclear(self) -> InputError:
        return InputError(
            f"cannot tell which of {self._listed} holds the answer. Pass --reply-column, and "
            "--context-column for any question."
        )


class _AreChats(Exception):
    pass


def read_answers(
    source: Source, options: ReadOptions | None = None, scope: Any = None
) -> list[Answer]:
    """Rows with the same answer and scope make one, with all their questions.

    Of a whole conversation, the last reply is the answer and the turn before it the question.

    Args:
        scope: For all of them, besides any that a row has.

    Example:
        >>> [answer] = read_answers([{"question": "Any vouchers?", "answer": "Yes."}])
        >>> answer.questions, answer.text
        (('Any vouchers?',), 'Yes.')
    """
    options = options or ReadOptions()
    try:
        rows = list(_rows(source, options))
    except _AreChats:
        corpus = read_corpus(source, options).require_examples()
        last = [x for d in corpus.dialogues for x in [*examples_of(d, corpus.reply_role)][-1:]]
        rows = [Answer("", x.reply.content, (x.context(1)[0].content,)) for x in last]
    if not rows:
        raise InputError("The data holds no answer.")
    merged: dict[tuple[str, str], Answer] = {}
    for row in rows:
        row = row._replace(scope={**read_scope(scope), **row.scope})
        first = merged.setdefault(key := (row.text, row.scope_key), row)
        merged[key] = first._replace(
            questions=tuple(dict.fromkeys(first.questions + row.questions))
        )
    ids = [answer.id for answer in merged.values() if answer.id]
    if len(set(ids)) < len(ids):
        raise InputError(
            "Different answers have the same id. Give each its own, or pass --id-column none."
        )
    return list(merged.values())


def _rows(source: Source, options: ReadOptions) -> Iterator[Answer]:
    columns = partial(_AnswerColumns, options=options)
    if not isinstance(source, str | os.PathLike):
        tables = [numbered_table("the data", source)]
    elif Path(source).exists():
        splits = find_files(Path(source), options.encoding, Notes()).values()
        tables = [
            t for files in splits for file in files for t in tables_in(file, columns, Notes())
        ]
    else:
        raise InputError(f"{source}: no such file or folder.")
    for table in tables:
        with located(table.name):
            for place, record in table.records:
                with located(place):
                    yield from _answers_in(record, options)


def _answers_in(record: Any, options: ReadOptions) -> Iterator[Answer]:
    if isinstance(record, str):
        record = {"answer": record}
    if not isinstance(record, Mapping):
        raise _AreChats
    columns = _AnswerColumns(tuple(record), options)
    if columns.is_chat:
        raise _AreChats
    if isinstance(actions := record.get("actions"), list):  # a Zendesk macro
        comments = (
            a.get("value")
            for a in actions
            if isinstance(a, Mapping) and a.get("field") == "comment_value"
        )
        yield from _answers_in(
            {"title": record.get("title"), "answer": next(comments, "")}, options
        )
    elif columns["reply"]:
        yield from _answer(record, columns)
    elif lists := [value for value in record.values() if isinstance(value, list)]:
        yield from (
            answer for items in lists for item in items for answer in _answers_in(item, options)
        )
    elif all(isinstance(value, str) for value in record.values()) and any(
        " " in key for key in record
    ):
        for title, text in record.items():  # {"How do I pay?": "By card."}
            yield from _answers_in({"title": title, "answer": text}, ReadOptions())
    else:
        raise columns.unclear()


def _answer(record: Mapping[str, Any], columns: Columns) -> Iterator[Answer]:
    text, title = (
        plain_text(content_text(record[columns["reply"] or ""])),
        cell(record, columns["title"]),
    )
    if len(text) > MAX_ANSWER_CHARACTERS:
        raise InputError(f"an answer is over the limit of {MAX_ANSWER_CHARACTERS:,} characters.")
    asked = record.get(columns["context"] or "")
    questions = [
        plain_text(content_text(q)) for q in (asked if isinstance(asked, list | tuple) else [asked])
    ]
    if title.endswith(("?", "？")):
        questions, title = [*questions, plain_text(title)], ""
    if text:
        # Only `cases list` and the API give both. Another table's version means something else.
        version = record.get("version") if "scope" in record else 0
        yield Answer(
            cell(record, columns["id"]),
            text,
            tuple(filter(None, questions)),
            plain_text(title),
            read_scope(record.get(columns["scope"] or "")),
            version if isinstance(version, int) else 0,
        )


def read_scope(given: Any) -> dict[str, str]:
    """From a mapping, or from pairs with a semicolon or a line break between them.

    >>> read_scope("Brand: Lumo; language=de")
    {'brand': 'Lumo', 'language': 'de'}
    """
    if isinstance(given, Mapping):
        pairs = [
            [str(name), cell_text(value)] for name, value in given.items() if value is not None
        ]
    else:
        parts = filter(str.strip, re.split(r"[;；\n]", cell_text(given)))
        pairs = [re.split("[=:：]", part, maxsplit=1) for part in parts]
    if any(len(pair) < 2 or not all(map(str.strip, pair)) for pair in pairs):
        raise InputError("A scope is a fact's name and its value, such as brand=Lumo.")
    return {name_of(name): plain_text(value) for name, value in pairs}
