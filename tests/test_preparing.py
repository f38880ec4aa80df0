"""Preparation: its cache, and the search for each example's cases."""

import json
import random
from pathlib import Path

import bm25s
import numpy as np
import pytest
from conftest import AS_IN_THE_PAPER, PLANTED, SECRETS
from hypothesis import given
from hypothesis import strategies as st

from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.retrieval import bm25
from hf_dialog_copy.retrieval.terms import FIELD_WEIGHTS, fields_of, query_of
from hf_dialog_copy.sample import sample_chats
from hf_dialog_copy.training import TrainSettings
from hf_dialog_copy.training.prepare import prepare

DIALOGUES = read_corpus([*sample_chats(60), *({"messages": chat} for chat in PLANTED)]).dialogues


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path))
    return tmp_path / "hf_dialog_copy"


def prepared(dialogues=DIALOGUES, **settings):
    data = prepare(dialogues, None, "assistant", TrainSettings(**settings, config=AS_IN_THE_PAPER))
    return data.tokenizer.get_vocab(), data.bank.entries, data.train, data.validation


def test_a_second_run_neither_looks_for_details_nor_searches(monkeypatch):
    first = prepared()
    monkeypatch.delattr("hf_dialog_copy.store.ingest.Redactor")
    monkeypatch.delattr("hf_dialog_copy.retrieval.bm25._weigh")
    assert prepared() == first


@pytest.mark.parametrize(
    "change",
    [
        {"privacy": False},
        {"num_cases": 1},
        {"seed": 1},
        {"preset": "paper"},
        {"dialogues": [d._replace(turns=d.turns[:2]) for d in DIALOGUES]},
    ],
)
def test_the_cache_never_answers_for_another_run(cache, change):
    usual, after_usual = prepared(), prepared(**change)
    for file in cache.iterdir():
        file.unlink()
    assert after_usual == prepared(**change)
    assert (after_usual == usual) == ("preset" in change)


def test_the_cache_holds_no_private_word_and_is_its_owners_alone(cache):
    prepared()
    text = repr([json.loads(file.read_bytes()) for file in cache.iterdir()])
    assert " lamp" in text
    assert not any(secret in text for secret in (*SECRETS["en"], *SECRETS["zh"], "Zebulon"))
    assert {file.stat().st_mode & 0o077 for file in cache.iterdir()} == {0}


def test_a_damaged_or_unwritable_cache_changes_nothing(cache, monkeypatch):
    first = prepared()
    for file in cache.iterdir():
        file.write_text("[[")
    assert prepared() == first
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(Path(__file__)))
    assert prepared() == first


def test_searching_in_parts_keeps_the_examples_in_order(monkeypatch):
    monkeypatch.setattr("hf_dialog_copy.training.similar_cases._MAX_CASES_SEARCHED", 40)
    data = prepare(
        DIALOGUES, None, "assistant", TrainSettings(privacy=False, config=AS_IN_THE_PAPER)
    )
    assert [training_example.example.turns(2) for training_example in data.train] == [
        c.turns(2) for c in data.bank.cases
    ]
    assert sum(len(training_example.cases) == 3 for training_example in data.train) > 0.9 * len(
        data.train
    )


def test_the_scores_are_those_of_bm25s():
    contexts = [dialogue.turns[:3] for dialogue in DIALOGUES]
    retriever = bm25.BM25Retriever.build(contexts)
    indexes = {field: bm25s.BM25() for field in FIELD_WEIGHTS}
    for field, index in indexes.items():
        index.index([["*", *fields_of(turns)[field]] for turns in contexts], show_progress=False)
    for context, found in zip(contexts, retriever.search(contexts, 5, [()] * 62), strict=True):
        scores = sum(
            FIELD_WEIGHTS[field] * indexes[field].get_scores(terms)
            for field, terms in query_of(context).items()
            if terms
        )
        assert scores[found] == pytest.approx(np.sort(scores[scores > 0])[::-1][:5], abs=1e-4)


@given(st.integers(0, 999), st.integers(1, 400), st.integers(1, 9))
def test_the_best_are_those_of_a_full_sort(seed, width, count):
    rng = random.Random(seed)
    scores = np.array([[rng.randrange(top) for _ in range(width)] for top in (1, 3, 99)], "f")
    expected = [[n for n in np.argsort(-row, kind="stable")[:count] if row[n]] for row in scores]
    assert bm25._best(scores, count) == expected
