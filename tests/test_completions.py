"""Completing a reply while it is typed."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import SECRETS, assistant, bank_of, dialogue, tiny_model, user, write_jsonl
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_dialog_copy import InputError, complete, suggest
from hf_dialog_copy.assistant.assistant import assistant_of
from hf_dialog_copy.cases import add_cases, remove_cases
from hf_dialog_copy.evaluation.typing_saved import NgramTable, replay
from hf_dialog_copy.modeling import load_model
from hf_dialog_copy.retrieval.suffixes import Suffixes
from hf_dialog_copy.sample import sample_chats
from hf_dialog_copy.text import Blank
from hf_dialog_copy.text.similarity import exact_hashes

CHAT = [user("Where is order QX-48213?")]
RETURNS = [user("Where do I send a return?")]
COURIER = [
    user("I missed the delivery of order 55310982."),
    assistant("No problem, the courier will try again tomorrow with order 55310982."),
    user("Can I contact the courier?"),
]


def typed_out(model, chat, typed):
    while text := complete(model, chat, typed).text:
        typed += text
    return typed


@pytest.mark.parametrize(
    ("chat", "typed", "start"),
    [
        (RETURNS, "Please send it to our ret", "urns desk"),
        (RETURNS, "Please send it to our ", "returns desk"),
        (RETURNS, "Please send it to our", " returns desk"),
        (RETURNS, "Plese sned it to our retruns ", "desk"),
        (CHAT, "Your order Q", "X-48213"),
        (CHAT, "Your order QX-", "48213"),
        (
            [user("Mail me at kim@post.example about my lamp")],
            "I will write to kim@p",
            "ost.example",
        ),
        ([user("台灯坏了，订单号是ZK-90417")], "很抱", "歉"),
    ],
)
def test_it_goes_on_from_anywhere(pipe, chat, typed, start):
    completion = complete(pipe.model, chat, typed)
    assert completion.text.startswith(start)
    assert 0.1 <= completion.confidence <= 1


def test_it_is_quiet_when_unsure_and_at_the_end(pipe):
    assert complete(pipe.model, CHAT, "Zxq").text == ""
    whole = typed_out(pipe.model, RETURNS, "Please send")
    assert whole == "Please send it to our returns desk at 12 Harbour Road within 30 days."


def test_it_never_offers_a_blank_or_a_strangers_detail(pipe):
    secrets = [*SECRETS["en"], *SECRETS["zh"]]
    leads = ["", "Your courier is ", "I'm sorry, ", "You can reach them on ", "快递员是"]
    for lead in leads:
        for start in ("", "[", "[ph", *(secret[:n] for secret in secrets for n in (1, 3))):
            offer = complete(pipe.model, COURIER, lead + start).text
            assert not any(secret in start + offer for secret in secrets if secret != start)
            assert not any(blank.strip() in start + offer for blank in (*Blank.ALL, Blank.OMITTED))


def test_an_old_banks_details_get_the_last_check():
    model = tiny_model(aligned_copy=True, privacy=True)
    reply = "Please call Ottoline on 020 7946 0321 today."
    model.case_bank = bank_of(dialogue("1", "Who do I call?", reply), config=model.config)
    model.aligned_copy.gate[-1] = 30
    chat = [user("Who do I call?")]
    assert typed_out(model, chat, "Ple").startswith("Please call")
    for typed in ("Please call Ott", "Please call Ottoline on 020 7", "Please call Ottoline on "):
        assert not any(part in complete(model, chat, typed).text for part in ("oline", "946"))


@settings(max_examples=25)
@given(st.lists(st.text("Please snd it 你\n(Q[-", max_size=12), min_size=1, max_size=4))
def test_earlier_keystrokes_never_change_an_offer(pipe, edits):
    model, typed = pipe.model, ""
    for typed in edits:
        complete(model, CHAT, typed)
    warm = complete(model, CHAT, typed)
    assistant_of(model).conversations.clear()
    cold = complete(model, CHAT, typed)
    assert (warm.text, warm.confidence) == (cold.text, pytest.approx(cold.confidence, abs=2e-3))


def test_a_keystroke_neither_searches_nor_decodes_the_start_again(pipe, monkeypatch):
    model, inputs = pipe.model, []
    complete(model, RETURNS, "Please send it to our returns desk at 12 Harbour Road within ")
    step = model.step
    monkeypatch.setattr(model, "encode_prompts", None)
    monkeypatch.setattr(
        model, "step", lambda ids, state: inputs.append(ids.shape[1]) or step(ids, state)
    )
    complete(model, RETURNS, "Please send it to our returns desk at 12 Harbour Road within a ")
    assert set(inputs) == {1}


def test_threads_share_a_bounded_cache(any_model, monkeypatch):
    monkeypatch.setattr(assistant_of(any_model).conversations, "capacity", 3)

    def offers(number):
        chat = [user(f"Where is my order QX-{number % 5}?")]
        return [complete(any_model, chat, "It has shipped QX"[:n]).text for n in range(0, 18, 3)]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(offers, range(10))) == list(map(offers, range(10)))
    assert len(assistant_of(any_model).conversations) == 3


def test_an_edit_of_the_bank_reaches_a_conversation_in_progress(trained_folder):
    model, chat = load_model(str(trained_folder)), [user("How long does a voucher last?")]
    assert "years" not in typed_out(model, chat, "A voucher la")
    reply = assistant("A voucher lasts two years.")
    add_cases(model, [{"id": "v", "messages": [*chat, reply]}])
    add_cases(model, [{"id": "w", "messages": [user("How long does my voucher last?"), reply]}])
    assert typed_out(model, chat, "A voucher la") == "A voucher lasts two years."
    remove_cases(model, ["v"])
    assert "years" not in typed_out(model, chat, "A voucher la")


def test_a_macro_from_an_unlike_conversation_is_continued(pipe):
    found = complete(pipe.model, [user("Thanks, bye")], "You can call our hotline on ")
    assert found.text.startswith("800-555-0100")


def test_whole_replies_begin_with_what_was_typed(pipe, cli, trained_folder):
    typed = "Please send it to our ret"
    found = suggest(pipe.model, RETURNS, typed=typed).suggestions
    assert found[0].reply.startswith(f"{typed}urns desk")
    assert all(suggestion.reply.startswith(typed) for suggestion in found)
    begun = [*RETURNS, assistant(typed)]
    assert pipe.model.reply([begun]) == [found[0].reply]
    assert pipe(begun)[0]["generated_text"][-1]["content"].startswith(f"{typed}urns desk")

    own = suggest(pipe.model, CHAT, typed="Hmm. Order Q").suggestions[0]
    assert (own.kind, own.words[0].source) == ("written", "typed")
    assert own.reply.startswith("Hmm. Order QX-48213")
    printed = cli("reply", trained_folder, RETURNS[0]["content"], "--typed", typed).out
    assert printed == complete(pipe.model, RETURNS, typed).text + "\n"


def test_a_stray_case_that_begins_as_typed_does_not_become_the_reply():
    model = tiny_model(aligned_copy=True)
    usual = [dialogue(str(n), "Where is my order?", "It has shipped.") for n in range(30)]
    model.case_bank = bank_of(*usual, dialogue("x", "Any rugs?", "Try blue."), config=model.config)
    chat = [user("Where is my order?")]
    assert suggest(model, chat, typed="It has").suggestions[0].kind == "past"
    assert suggest(model, chat, typed="Try ").suggestions[0].kind == "written"


def test_too_much_typed_text_is_refused(model):
    with pytest.raises(InputError, match="20,000"):
        complete(model, CHAT, "a " * 10_001)


REPLIES = st.lists(st.sampled_from([" a", " b"]), max_size=14).map(lambda w: "".join(w).strip())


@given(st.lists(REPLIES, min_size=1, max_size=6), REPLIES)
def test_suffixes_are_found_as_by_brute_force(replies, written):
    run, expected = exact_hashes(written)[:-1], []
    for case, words in enumerate(map(exact_hashes, replies)):
        for end in range(1, len(words)):
            sizes = range(2, 1 + min(10, end, len(run)))
            if matched := [size for size in sizes if words[end - size : end] == run[-size:]]:
                expected.append((words[end], max(matched), case))
    found = Suffixes.of(replies).matches(run, 10)
    assert sorted(map(tuple, np.column_stack(found[:3]).tolist())) == sorted(expected)


def test_typing_saved_worked_by_hand():
    table = NgramTable(["How may I help?"] * 3 + ["Hello there"])
    assert (table(""), table("He"), table("How may "), table("Why ")) == (
        "How",
        "llo",
        "I help?",
        "",
    )
    by_word = list(replay(table, "How may I assist?", by_character=False))
    assert [(key.is_taken, key.keys) for key in by_word] == [
        (True, 1),
        (True, 1),
        (False, 8),
    ]
    assert (
        sum(key.keys for key in replay(lambda typed: "llo" * (typed == "He"), "Hello", True)) == 3
    )


def test_evaluate_reports_typing_beside_the_table(cli, trained_folder, tmp_path):
    data = write_jsonl(tmp_path / "test.jsonl", sample_chats(5, seed=9))
    typing = json.loads(cli("evaluate", trained_folder, data, "--json").out)["typing"]
    for way in ("by_word", "by_character"):
        assert typing[way]["model"]["saved"] > typing[way]["ngram"]["saved"] > 20
    assert "typing" not in json.loads(
        cli("evaluate", trained_folder, data, "--json", "--typing", 0).out
    )
