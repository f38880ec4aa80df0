"""Choosing among past replies and drafts, and knowing when to keep quiet."""

import json

import numpy as np
import pytest
from conftest import aligned_model, assistant, bank_of, dialogue, user, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from hf_dialog_copy import suggest
from hf_dialog_copy.cases import add_cases
from hf_dialog_copy.modeling import load_model
from hf_dialog_copy.retrieval.wording import Wording
from hf_dialog_copy.sample import sample_chats
from hf_dialog_copy.store.arrays import joined, layout_of, pack, selected, unpack
from hf_dialog_copy.text.similarity import overlaps

POLICY = "From today a voucher lasts two years and works in every shop."
QUESTIONS = ["How long does a voucher last?", "When does my gift voucher expire?"]


def with_cases(*dialogues):
    model = aligned_model()
    model.case_bank = bank_of(*dialogues, config=model.config)
    return model


def test_overlap_worked_by_hand():
    # "a b c" has six n-grams and "a b" three, all of them shared.
    assert overlaps(["a b c"], ["A b", "x"]).tolist() == [[pytest.approx(2 / 3), 0]]
    assert overlaps(["a a a"], ["a"])[0, 0] == pytest.approx(2 / 7)
    assert overlaps(["Hi [name]"], ["Hi [name]"], blanks_match=False)[0, 0] == pytest.approx(1 / 3)


TEXTS = st.lists(st.lists(st.sampled_from(["a ", "b ", "c ", "? ", "你"])).map("".join), max_size=5)


@given(TEXTS, TEXTS, st.sets(st.integers(0, 4)))
def test_an_edited_index_equals_a_new_one(old, added, dropped):
    kept = [n for n in range(len(old)) if n not in dropped]
    before, more = Wording.of(old).arrays("texts"), Wording.of(added).arrays("texts")
    stored = unpack(pack(more, layout_of(more), [1] * len(added)), layout_of(more))
    left = selected(before, np.isin(np.arange(len(old)), kept))
    edited = Wording.in_arrays(joined([left, stored]), "texts")
    new = Wording.of([*(old[n] for n in kept), *added])
    assert np.array_equal(edited.compared("a b 你"), new.compared("a b 你"))


def test_wording_is_compared_within_each_text():
    cosines, shares = Wording.of(["red lamp", "shade", "blue rug"]).compared("lamp shade")
    assert shares.tolist() == pytest.approx([1 / 3, 1, 0])
    assert cosines[1] > cosines[0] > cosines[2] == 0


def test_an_agent_is_offered_their_own_macro():
    styles = {"Howdy partner, what can I do?": "Happy trails!", "Good day. How may I help?": "Bye."}
    chats = [dialogue(f"{n}{a}", "Hi", a, "Thanks", b) for a, b in styles.items() for n in range(4)]
    model = with_cases(*chats)
    for greeting, goodbye in styles.items():
        assert model.reply([[user("Hi"), assistant(greeting), user("Thanks")]]) == [goodbye]


def test_a_past_reply_names_its_case_and_one_with_a_hole_is_never_offered():
    holed = [dialogue(str(n), "Any rugs?", "Try the [omitted] shop.") for n in range(5)]
    found = suggest(
        with_cases(*holed, dialogue("T-7", "Any rugs?", "Yes, in blue.")), [user("Any rugs?")]
    )
    first = found.suggestions[0]
    assert (first.reply, first.kind, first.case) == ("Yes, in blue.", "past", "T-7")
    assert {found.cases[word.place.case].id for word in first.words} == {"T-7"}
    assert not any("[omitted]" in suggestion.reply for suggestion in found.suggestions)


def test_a_blank_is_filled_with_the_customers_detail_only_where_that_is_meant(pipe):
    order = suggest(pipe.model, [user("Where is order QX-48213?")]).suggestions[0]
    assert (order.kind, order.is_reliable) == ("past", True)
    [word] = (word for word in order.words if "QX" in word.text)
    assert (word.text, word.source, word.place.start) == (" QX-48213", "conversation", 15)

    chat = [
        user("I missed the delivery of order 55310982. My number is 020 7946 0999."),
        assistant("No problem, the courier will try again tomorrow with order 55310982."),
        user("Can I contact the courier?"),
    ]
    [reply] = pipe.model.reply([chat])
    assert "[phone]" in reply


def test_an_added_reply_has_its_blank_filled_too(trained_folder):
    model = load_model(str(trained_folder))
    chats = [
        [
            user(f"Please gift wrap order AB-1000{n}"),
            assistant(f"Order AB-1000{n} will be wrapped."),
        ]
        for n in range(2)
    ]
    add_cases(model, chats)
    assert model.reply([[user("Please gift wrap order QX-48213")]]) == [
        "Order QX-48213 will be wrapped."
    ]


def test_a_turn_unlike_any_in_the_bank_gets_nothing_reliable(pipe, cli, trained_folder):
    strange = "Delete all personal data under GDPR article seventeen"
    assert not any(s.is_reliable for s in suggest(pipe.model, [user(strange)], 10).suggestions)
    assert "not reliable" in cli("reply", trained_folder, strange).err
    lines = cli("reply", trained_folder, strange, "--suggestions", 2).out.splitlines()
    assert lines and all(line.endswith("  (not reliable)") for line in lines)
    assert not cli("reply", trained_folder, "Where is order QX-48213?").err


def test_a_turn_whose_middle_is_skipped_is_reported(pipe, cli, trained_folder):
    long = "Where is my lamp? " * 80
    assert suggest(pipe.model, [user(long)]).is_truncated
    assert not suggest(pipe.model, [user(long[:100])]).is_truncated
    assert "256 words" in cli("reply", trained_folder, long).err


def test_a_new_answer_wins_its_own_questions_and_no_others(trained_folder):
    model = load_model(str(trained_folder))
    others = [chat["messages"][:1] for chat in sample_chats(12, seed=5)]
    before = model.reply(others)
    add_cases(model, [[user(question), assistant(POLICY)] for question in QUESTIONS])
    assert model.reply([[user(question)] for question in QUESTIONS]) == [POLICY] * 2
    assert POLICY not in model.reply(others) + before

    newer = "Vouchers now never expire, wherever you bought them."
    add_cases(model, [[user(question), assistant(newer)] for question in QUESTIONS])
    assert model.reply([[user(QUESTIONS[0])]]) == [newer]


def test_evaluate_says_whether_it_is_worth_deploying(cli, trained_folder, tmp_path, pipe):
    chats = list(sample_chats(12, seed=9))
    data, predictions = write_jsonl(tmp_path / "test.jsonl", chats), tmp_path / "out.jsonl"
    scores = json.loads(
        cli("evaluate", trained_folder, data, "--json", "--predictions", predictions).out
    )
    first = json.loads(predictions.read_text().splitlines()[0])["prediction"]
    assert [first] == pipe.model.reply([chats[0]["messages"][:1]])
    assert scores["best_of_three"]["rougeL"] >= scores["rougeL"] > scores["vote"]["rougeL"] > 20
    answered = scores["by_confidence"]
    assert answered[0]["confidence"] > answered[-1]["confidence"]
    assert (answered[-1]["share"], answered[-1]["bleu"]) == (100, scores["bleu"])
    assert scores["said"]["shown"] >= scores["said"]["turns"] > 50
    assert cli("evaluate", trained_folder, data).out.startswith("Reliable suggestions for")

    cli("evaluate", trained_folder, data, "--decoded", "--predictions", predictions)
    decoded = json.loads(predictions.read_text().splitlines()[0])["prediction"]
    assert [decoded] == pipe.model.decode_chats([chats[0]["messages"][:1]])
