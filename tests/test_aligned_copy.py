"""Continuing a case word by word, without loops and without stopping short."""

import pytest
import torch
from conftest import aligned_model, assistant, user
from hypothesis import given
from hypothesis import strategies as st
from transformers import pipeline

from hf_dialog_copy import suggest
from hf_dialog_copy.cases import add_cases
from hf_dialog_copy.inputs import Prompt, read_chat
from hf_dialog_copy.modeling import load_model
from hf_dialog_copy.modeling.copy.aligned import MAX_SUFFIX, CaseMemory
from hf_dialog_copy.text.sentences import loop_start, whole_sentences
from hf_dialog_copy.text.tokenizer import END_ID, SAYS_ID
from hf_dialog_copy.text.words import join_words, split_words
from hf_dialog_copy.utils.lru import LRUCache

THINGS = ["lamp", "kettle", "router", "oven", "heater", "toaster", "tap", "plug", "mixer", "fan"]
STEPS = [
    f"{n}. {verb} the {thing} {how}, and then look at the {other} for {span}."
    for n, (verb, how, span, thing, other) in enumerate(
        (
            (verb, how, span, thing, other)
            for verb, how, span in [
                ("Unplug", "gently", "a minute"),
                ("Restart", "twice", "some time"),
                ("Clean", "with care", "any damage"),
            ]
            for thing, other in zip(THINGS, THINGS[::-1], strict=True)
        ),
        1,
    )
]
MACRO = "\n".join(["Please follow these steps:\n", *STEPS, "\nSee https://help.example.com/guide"])
WORDS = st.lists(st.integers(END_ID + 1, END_ID + 2), max_size=20)


@given(st.lists(WORDS, min_size=1, max_size=3), WORDS)
def test_suffixes_are_counted_as_by_brute_force(replies, written):
    ids = torch.tensor([[word for reply in replies for word in (*reply, END_ID)]])
    memory = CaseMemory.of(ids, torch.zeros(*ids.shape, 1), torch.zeros(ids.shape), torch.zeros(1))
    inputs = [SAYS_ID, *written]

    def matched(before):
        sizes = range(1, 1 + min(MAX_SUFFIX, len(before), len(inputs)))
        return max((size for size in sizes if before[-size:] == inputs[-size:]), default=0)

    expected = [matched([SAYS_ID, *reply[:n]]) for reply in replies for n in range(len(reply) + 1)]
    assert memory.suffixes(torch.tensor([inputs]), ids * 0)[0, -1].tolist() == expected


@torch.no_grad()
def test_a_case_read_in_the_same_context_has_the_decoders_own_states_as_keys():
    model, chat = aligned_model(), [user("Where is my order?")]
    case = [*chat, assistant("It has shipped Zürich")]
    [prompt] = model.encode_prompts([Prompt(read_chat(chat, model.config))], cases=[case])
    first, state = model.start([prompt])
    ids = torch.cat([first, state.cases.ids[:, :-1]], 1)
    assert model.align(ids, state)[0].cosines[0].diagonal().tolist() == pytest.approx([1] * 5, 1e-4)
    assert model.step(ids, state)[0].exp().sum(-1).flatten().tolist() == pytest.approx(
        [1] * 5, 1e-4
    )


def test_a_long_macro_that_was_never_learnt_comes_out_whole_by_every_route(trained_folder):
    assert len(MACRO.split()) > 400
    model, chat = load_model(str(trained_folder)), [user("Nothing in my kitchen turns on any more")]
    add_cases(model, [[user(f"{chat[0]['content']}{end}"), assistant(MACRO)] for end in "!?."])
    assert model.reply([chat]) == [MACRO]
    assert suggest(model, chat).suggestions[0].kind == "past"
    pipe = pipeline("text-generation", model=model, tokenizer=model.tokenizer)
    assert pipe(chat)[0]["generated_text"][-1]["content"] == MACRO


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (
            "Thank you. Let me check that. Let me check that. Let me",
            "Thank you. Let me check that.",
        ),
        ("Hello. I am very very very very", "Hello."),
        (
            "Hi! We are sorry for the delay to your bag and sorry for the delay to your bag and",
            "Hi!",
        ),
        ("好的。请稍等请稍等请稍等", "好的。"),
        ("Do this:\n1. Close it.\n2. Start the launcher as", "Do this:\n1. Close it."),
        ("Wait... it is 0, 0, 0, 0. Yes. Yes.", "Wait... it is 0, 0, 0, 0. Yes. Yes."),
    ],
)
def test_a_loop_or_an_unfinished_sentence_is_cut_off(text, kept):
    words = split_words(text)
    words = words[: loop_start(words, lambda stretch: False)]
    assert join_words(words[: whole_sentences(words)]) == kept


@pytest.mark.parametrize("options", [{}, {"num_beams": 2}, {"max_new_tokens": 300}])
def test_a_model_that_would_loop_does_not(options):
    model = aligned_model()
    with torch.no_grad():
        model.generator.bias[model.vocabulary[" my"]] = 50
        model.cross_copy.alpha.bias.fill_(50)
        model.aligned_copy.gate[-1] = -50
    assert model.decode_chats([[user("Hi")]], **options) == ["my"]
    assert model.decode_chats([[user("Hi")]], max_new_tokens=3) == ["my my my"]


@given(st.lists(st.lists(st.integers(0, 9), max_size=6)))
def test_the_cache_stays_within_its_capacity_and_gives_the_right_values(batches):
    cache = LRUCache(12, len)
    for keys in batches:
        assert cache.get_all(keys, lambda new: ["x" * n for n in new]) == ["x" * n for n in keys]
        assert sum(map(len, cache._values.values())) <= 12
