"""Trains a paper's systems on one budget and scores them. Whatever is done is not done again."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..dataset_scripts import Corpus, ReadOptions, Source, read_corpus
from ..dialogue.sampling import some_examples
from ..evaluation import Draft, drafts_of, examples_in
from ..modeling import DialogModel, HRGModel
from ..training import TrainSettings, train
from ..utils.cache import digest
from ..utils.errors import InputError
from ..utils.progress import logger
from .definitions import NEAREST, Paper, System
from .figure import plot_expressions
from .measuring import Scorer
from .table import Result, as_markdown

_TERMS, _TABLE, _FIGURE = "comparison.json", "table.md", "expressions.png"


@dataclass
class Comparison:
    paper: Paper
    data: Source
    output: Path
    test: Source | None = None  # the test split of `data`
    validation: Source | None = None
    settings: TrainSettings = field(default_factory=TrainSettings)  # that all systems share
    options: ReadOptions = field(default_factory=ReadOptions)
    max_examples: int | None = None  # of the test data
    word_vectors: str | None = None  # to score with

    def run(self, only: Sequence[str] = ()) -> str:
        """Finish the systems named, or else all, and return the table of all that are finished."""
        if unknown := [name for name in only if name not in self.paper.systems]:
            raise InputError(
                f"Unknown system {unknown[0]!r}. Known: {', '.join(self.paper.systems)}."
            )
        test = self._read_test()
        scorer = None
        for name in only or self.paper.systems:
            if not self._file(name).exists():
                system = self.paper.systems[name]
                logger.info(f"== {system.title}")
                settings = _unconstrained(replace(self.settings, resume=True, **system.settings))
                model = train(
                    self.data, self.output / name, self.validation, settings, self.options
                )
                scorer = scorer or Scorer(model.case_bank, self.paper.metrics, self.word_vectors)
                self._score(name, system, model, test, scorer)
        finished = [name for name in (NEAREST, *self.paper.systems) if self._file(name).exists()]
        table = as_markdown(
            self.paper, {n: json.loads(self._file(n).read_bytes()) for n in finished}
        )
        (self.output / _TABLE).write_text(table, encoding="utf-8")
        return table

    def _file(self, name: str) -> Path:
        return self.output / f"{name}.json"

    def _read_test(self) -> Corpus:
        """Also checks that the output folder holds no other comparison."""
        corpus = read_corpus(self.data, self.options)
        source, split = (self.test, None) if self.test else (self.data, "test")
        test = read_corpus(
            source, self.options, split, usual_split="test", usual_role=corpus.reply_role
        )
        if test.dialogues == corpus.dialogues:
            raise InputError("The test data is the training data. Name other data with --test.")
        terms = {
            "data": digest(corpus.dialogues),
            "test data": digest([*test.require_examples().dialogues, self.max_examples]),
            "settings": digest(
                [self.settings, self.paper.metrics, bool(self.validation), bool(self.word_vectors)]
            ),
        }
        file = self.output / _TERMS
        if not file.exists():
            if self.output.exists() and any(self.output.iterdir()):
                raise InputError(f"{self.output} already exists and is not empty.")
            self.output.mkdir(parents=True, exist_ok=True)
            _write(file, terms)
        saved = json.loads(file.read_bytes())
        if changed := [name for name in terms if saved.get(name) != terms[name]]:
            raise InputError(
                f"{self.output} holds a comparison with other {' and '.join(changed)}. "
                "Use the same again, or choose another --output."
            )
        return test

    def _score(
        self, name: str, system: System, model: DialogModel, test: Corpus, scorer: Scorer
    ) -> None:
        examples = examples_in(test, model.config)
        examples = some_examples(examples, self.max_examples or len(examples))
        drafts = drafts_of(
            model, examples, self.paper.samples, give_acts=system.is_given_acts, choose=False
        )
        if not self._file(NEAREST).exists():
            nearest = [replace(d, reply=d.nearest, samples=[d.nearest]) for d in drafts]
            _write(
                self._file(NEAREST),
                _examples(drafts, scorer) | {"parts": scorer.parts(nearest)},
            )
        if isinstance(model, HRGModel) and model.config.use_expression_attention:
            plot_expressions(model, [x.reply for x in examples], self.output / _FIGURE)
        result = {"steps": model.config.training_steps, "replies": [d.reply for d in drafts]}
        _write(self._file(name), result | {"parts": scorer.parts(drafts)})


def _examples(drafts: Sequence[Draft], scorer: Scorer) -> Result:
    numbers: dict[str, int] = {}  # by id, as DailyDialog has each dialogue once for each speaker
    return {
        "dialogue": [numbers.setdefault(d.example.dialogue.id, len(numbers)) for d in drafts],
        "seen": [draft.example in scorer.known for draft in drafts],
    }


def _write(file: Path, content: dict[str, Any]) -> None:
    unfinished = file.with_suffix(".tmp")
    unfinished.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
    unfinished.replace(file)


def _unconstrained(settings: TrainSettings) -> TrainSettings:
    """The papers' systems may write any wording."""
    config = settings.config | {"moderates": False}
    return replace(settings, min_customers=settings.min_customers or 1, config=config)
