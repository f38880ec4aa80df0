import json
import math
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import pytest
import torch
from conftest import assistant, bank_of, tiny_model, user
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_dialog_copy import InputError, suggest
from hf_dialog_copy.assistant import Place
from hf_dialog_copy.inputs.truncation import spans_read, words_read
from hf_dialog_copy.text.similarity import overlaps
from hf_dialog_copy.text.words import GLUE, split_words

TURNS = ["Where is my lamp?", "Sorry about the wait. What is your order number?", "It's PL-55123."]
CHAT = [user(TURNS[0]), assistant(TURNS[1]), user(TURNS[2])]
TEXTS = st.lists(
    st.sampled_from(["my", "order", "QX-1", " ", " ", "\n", "(", "你", "[omitted]", "é", "x" * 70])
).map("".join)


def copied_text(place, chat, found):
    messages = chat if place.case is None else found.cases[place.case].messages
    return messages[place.turn]["content"][place.start : place.end]


def gated(alpha, beta, **options):
    model = tiny_model(**options)
    with torch.no_grad():
        for gate, bias in ((model.cross_copy.alpha, alpha), (model.cross_copy.beta, beta)):
            gate.weight.zero_()
            gate.bias.fill_(bias)
    return model


def test_the_first_suggestion_is_the_usual_reply_and_its_words_make_it_up(any_model):
    drafts = suggest(any_model, CHAT).suggestions
    assert drafts[0].reply == any_model.reply([CHAT])[0]
    for word in (word for draft in drafts for word in draft.words):
        assert sum(word.shares.values()) == pytest.approx(1, abs=1e-3)
        assert (word.place is None) == (word.source == "generated")


@pytest.mark.parametrize("options", [{"num_beams": 4}, {"return_dict_in_generate": True}])
def test_the_first_suggestion_follows_the_generation_config(any_model, options, monkeypatch):
    [greedy] = any_model.reply([CHAT])
    banned = [any_model.vocabulary[word] for word in split_words(greedy)[:1]]
    for name, value in (options | {"suppress_tokens": banned, "min_new_tokens": 2}).items():
        monkeypatch.setattr(any_model.generation_config, name, value)
    [usual] = any_model.reply([CHAT])
    assert suggest(any_model, CHAT, 1).suggestions[0].reply == usual != greedy


def test_a_config_that_samples_leaves_the_suggestions_as_they_are():
    model = tiny_model()
    before = suggest(model, CHAT)
    model.generation_config.do_sample = True
    assert suggest(model, CHAT) == before


def test_an_order_number_is_traced_to_its_place(pipe):
    chat = [{"role": "system", "content": "Be brief."}, *CHAT]
    [word] = (w for w in suggest(pipe.model, chat, 1).suggestions[0].words if "PL-" in w.text)
    assert word.shares == {"generated": 0, "conversation": pytest.approx(1, abs=1e-3), "case": 0}
    assert word.place == Place(case=None, turn=3, start=5, end=13)


@pytest.mark.parametrize(
    ("alpha", "beta", "source"),
    [(30, -30, "generated"), (-30, -30, "conversation"), (0, 30, "case")],
)
def test_the_shares_follow_the_gates(alpha, beta, source):
    model = gated(alpha, beta)
    model.generation_config.min_new_tokens = 1  # so that the decoded reply comes first
    words = suggest(model, [user("Where is my order?")]).suggestions[0].words
    assert {(word.source, word.shares[source]) for word in words} == {(source, 1)}


def test_a_share_is_the_sources_part_of_the_words_probability():
    model = gated(math.log(0.2 / 0.8), -30)
    model.case_bank = bank_of(config=model.config)
    with torch.no_grad():  # so that it attends evenly, and generates only " my"
        for parameter in model.copy_attention.parameters():
            parameter.zero_()
        model.generator.bias[model.vocabulary[" my"]] = 50
    word = suggest(model, [user("my my order")], 1).suggestions[0].words[0]
    assert word.text == "my"  # 0.2 generated, and 0.8 times 2 of 4 places copied
    assert word.shares == pytest.approx(
        {"generated": 1 / 3, "conversation": 2 / 3, "case": 0}, 1e-3
    )


COPIER = gated(-30, 0, max_turns=3, max_turn_words=6, case_turns=1)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from(["user", "assistant", "system"]), TEXTS), max_size=7))
def test_a_copied_word_stands_where_it_is_said_to(messages):
    chat = [{"role": role, "content": text} for role, text in messages]
    found = suggest(COPIER, chat, 4)
    for word in (word for draft in found.suggestions for word in draft.words if word.place):
        assert copied_text(word.place, chat, found).strip() == word.text.strip()


@given(TEXTS, st.integers(1, 3), st.integers(2, 9))
def test_spans_match_the_words_read_however_long_the_turn(text, repeats, limit):
    text *= repeats
    expected = [word.replace(GLUE, "").strip() for word in words_read(text, limit)]
    assert [text[start:end].strip() for start, end in spans_read(text, limit)] == expected


def test_suggestions_differ_and_are_in_order(pipe):
    drafts = suggest(pipe.model, [user("My lamp arrived broken.")]).suggestions
    likeness = overlaps([draft.reply for draft in drafts])
    confidences = [draft.confidence for draft in drafts]
    assert len(drafts) > 1 and confidences == sorted(confidences, reverse=True)
    assert all(likeness[pair] < 0.5 for pair in combinations(range(len(drafts)), 2))


def test_confidence_is_lower_where_the_model_is_lost(pipe):
    known, lost = (
        suggest(pipe.model, c, 1) for c in (CHAT, [user("zzz"), assistant("?"), user("")])
    )
    assert known.suggestions[0].confidence > lost.suggestions[0].confidence


def test_eight_threads_get_what_they_would_get_one_by_one(any_model):
    def answers(number):
        chat = [user(f"Where is my order QX-{number}? " * (1 + number % 3))]
        return (
            any_model.reply([chat]),
            any_model.reply([chat], num_beams=2),
            suggest(any_model, chat),
        )

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(answers, range(8))) == list(map(answers, range(8)))


def test_too_many_suggestions_are_refused(model):
    with pytest.raises(InputError, match="1 to 10"):
        suggest(model, CHAT, 11)


def test_the_command_prints_suggestions_and_explanations(cli, trained_folder, pipe, monkeypatch):
    def printed(*flags):
        return cli("reply", trained_folder, *TURNS, *flags).out

    drafts = suggest(pipe.model, CHAT).suggestions
    lines = [
        f"{d.confidence:.2f}  {d.reply}" + "  (not reliable)" * (not d.is_reliable) for d in drafts
    ]
    assert printed("--suggestions", 3).splitlines() == lines
    listed = json.loads(printed("--suggestions", 3, "--json"))["suggestions"]
    assert listed == [{k: v for k, v in vars(d).items() if k != "words"} for d in drafts]

    explained = json.loads(printed("--explain", "--json"))
    assert "".join(word["text"] for word in explained["words"]) == explained["reply"]
    assert explained["reply"] == drafts[0].reply and len(explained["cases"]) >= 3
    assert re.search(r"PL-55123 +0% +100% +0% +turn 3, character 6", printed("--explain"))
    assert "\x1b" not in printed("--explain")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[1;32m PL-55123" in printed("--explain")


def test_a_copied_escape_does_not_reach_the_terminal(cli, tmp_path):
    model = gated(-30, -30)
    model.case_bank = bank_of(config=model.config)
    model.save_pretrained(tmp_path)
    assert "\x1b" in cli("reply", tmp_path, "\x1b" * 9, "--json").out.encode().decode(
        "unicode_escape"
    )
    assert "\x1b" not in cli("reply", tmp_path, "\x1b" * 9, "--explain").out
