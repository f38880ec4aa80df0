"""What every search back end must do. A server is used if the environment names one."""

import os
import threading

import pytest
from conftest import PAST, bank_of, dialogue, replies, tiny_model

from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.modeling import load_model
from hf_dialog_copy.retrieval import RETRIEVERS, bm25
from hf_dialog_copy.retrieval.terms import fields_of
from hf_dialog_copy.sample import sample_chats

SHOP = [
    dialogue("a", "hello", "how can I help", "where is my lamp", "A"),
    dialogue("b", "I want a refund", "B"),
    dialogue("c", "我要退款", "C"),
    dialogue("d", "订单到哪了", "D"),
]


@pytest.fixture(params=RETRIEVERS)
def index(request, tiny_encoder):
    name = request.param
    if name.endswith("search") and f"DIALOG_COPY_{name.upper()}_URL" not in os.environ:
        pytest.skip(f"needs a server, named in DIALOG_COPY_{name.upper()}_URL")
    return lambda contexts: RETRIEVERS[name].build(contexts, tiny_encoder)


@pytest.fixture
def bank(index):
    return bank_of(*SHOP, index=index)


def test_the_nearest_case_comes_first(bank):
    assert replies(bank, "hello", "how can I help", "where is my lamp")[0] == "A"
    assert replies(bank, "I want a REFUND")[0] == "B"
    assert replies(bank, "订单到哪了呢")[0] == "D"


def test_a_batch_equals_single_searches(bank):
    contexts = [d.turns[:-1] for d in SHOP] * 20
    assert bank.search(contexts, 1) == [bank.search([c], 1)[0] for c in contexts[:4]] * 20


def test_more_cases_than_the_bank_has(bank):
    found = replies(bank, "hello lamp refund 退款 订单", count=50)
    assert sorted(found) == ["A", "B", "C", "D", "how can I help"]


def saved_and_moved(bank, tmp_path):
    model = tiny_model(privacy=False)
    model.case_bank = bank
    model.save_pretrained(tmp_path / "first")
    return load_model(str((tmp_path / "first").rename(tmp_path / "moved"))).case_bank


def test_an_empty_bank(index, tmp_path):
    bank = bank_of(index=index)
    bank = saved_and_moved(bank, tmp_path)
    assert replies(bank, "lamp") == []
    assert replies(bank.edited(added=bank_of(*SHOP).entries), "I want a refund")[0] == "B"


def test_an_empty_query_finds_nothing(bank):
    assert replies(bank, "") == replies(bank, " \n") == []


@pytest.mark.parametrize("query", ["zzz", "...", 'latest:* OR "{}" AND (\\'])
def test_unknown_words_match_no_keyword(bank, query):
    assert len(replies(bank, query)) == (3 if bank.retriever.name == "faiss" else 0)


def test_a_long_conversation(bank):
    filler = ["".join(chr(0x5000 + 500 * turn + n) for n in range(500)) for turn in range(30)]
    found = replies(bank, *filler, "word " * 10_000 + "I want a refund", count=5)
    assert "B" in found


def test_a_dialogue_is_withheld_by_its_id_or_its_words(index):
    bank = bank_of(*PAST, index=index)
    asked = [PAST[0]._replace(id="copy"), dialogue("1", "edited"), dialogue("new", "other")]
    found = [replies(bank, "my order thanks", excluded=own) for own in bank.own_cases(asked)]
    assert [len(row) for row in found] == [1, 1, 2]
    assert found[0] == found[1] == ["你好, thanks."]


def test_adding_removing_saving_and_loading(bank, tmp_path):
    edited = bank.edited(dropped={1}, added=bank_of(dialogue("e", "the kettle leaks", "E")).entries)
    loaded = saved_and_moved(edited, tmp_path)
    assert loaded.retriever.name == bank.retriever.name
    for its_bank in (edited, loaded):
        assert replies(its_bank, "the kettle leaks")[0] == "E"
        assert replies(its_bank, "我要退款")[0] == "C"
        assert "B" not in replies(its_bank, "I want a refund", count=50)
    assert replies(bank, "I want a refund")[0] == "B"


def test_threads_can_share_a_bank(bank):
    found = []
    threads = [
        threading.Thread(target=lambda: found.append(replies(bank, "I want a refund")))
        for _ in range(8)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == [replies(bank, "I want a refund")] * 8


def test_an_edited_index_scores_as_a_new_one_and_reads_only_the_added_text(monkeypatch):
    chats = read_corpus(sample_chats(200)).dialogues
    old = bank_of(dialogue("gone", "A zeppelin for my order", "No."), *chats)
    added, read = bank_of(dialogue("new", "A voucher for my order", "Yes.")).entries, []
    with monkeypatch.context() as patch:
        patch.setattr(bm25, "fields_of", lambda turns: read.append(turns) or fields_of(turns))
        edited = old.edited({0}, added)
    assert len(read) == 1
    for text in ("my voucher order", "Where is my lamp?", "zeppelin"):
        indexes = edited.retriever, bank_of(*edited.dialogues).retriever
        scores = [index._scores([index._query(dialogue("", text).turns)]) for index in indexes]
        assert scores[0] == pytest.approx(scores[1])
