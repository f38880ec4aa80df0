import pytest
from conftest import PAST

from hf_dialog_copy import CaseBank, CCNConfig, Dialogue, Turn
from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.retrieval import fingerprint
from hf_dialog_copy.sample import sample_chats
from hf_dialog_copy.training import TrainSettings, prepare


def dialogue(its_id, *texts):
    return Dialogue(its_id, [Turn(("user", "assistant")[i % 2], t) for i, t in enumerate(texts)])


def bank_of(*dialogues):
    return CaseBank(dialogues, list(map(fingerprint, dialogues)), CCNConfig(privacy=False))


def replies(bank, *texts, count=3, excluded=()):
    return [case.reply.content for case in bank.search(dialogue("", *texts).turns, count, excluded)]


def test_a_word_matches_in_the_turn_where_it_was_said():
    bank = bank_of(
        dialogue("a", "hi", "refund", "lamp", "A"), dialogue("b", "hi", "lamp", "refund", "B")
    )
    assert replies(bank, "hello", "lamp", "REFUND") == ["B"]


def test_chinese_is_searched_by_character():
    bank = bank_of(dialogue("a", "我要退款", "A"), dialogue("b", "订单到哪了", "B"))
    assert replies(bank, "请问我的订单呢", count=1) == ["B"]


@pytest.mark.parametrize("query", ["", "...", "zzz"])
def test_a_query_that_matches_nothing_finds_nothing(query):
    assert replies(bank_of(*PAST), query) == []


def test_more_cases_than_the_bank_has():
    assert len(replies(bank_of(*PAST), "thanks, where?", count=50)) == 2
    assert replies(bank_of(), "thanks") == []


def test_a_dialogue_is_recognised_by_its_id_or_its_words():
    bank = bank_of(*PAST)
    asked = [PAST[0]._replace(id="copy"), dialogue("1", "edited"), dialogue("new", "other")]
    found = [replies(bank, "my order", excluded=own) for own in bank.own_cases(asked)]
    assert found == [[], [], ["It has shipped Zürich"]]


@pytest.mark.parametrize("cases_searched", [100_000, 60])
def test_no_example_gets_a_case_from_its_own_dialogue_or_a_copy(monkeypatch, cases_searched):
    monkeypatch.setattr(prepare, "_MAX_CASES_SEARCHED", cases_searched)
    originals = read_corpus(sample_chats(30)).dialogues
    copies = [d._replace(id=f"{d.id}/copy") for d in originals]
    starts = [Dialogue(f"{d.id}/start", d.turns[:4]) for d in originals]
    data = prepare.prepare(
        originals + copies + starts, None, "assistant", TrainSettings(privacy=False)
    )

    def source(example):
        return example.dialogue.id.split("/")[0]

    assert len(data.train) + len(data.validation) == 30 * (3 + 3 + 2)
    assert sum(len(lesson.cases) for lesson in data.train) > 2 * len(data.train)
    for lesson in data.train:
        assert source(lesson.example) not in map(source, lesson.cases)
    held_out = {source(lesson.example) for lesson in data.validation}
    assert held_out and held_out.isdisjoint(map(source, data.bank.cases))
