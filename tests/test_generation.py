"""What every model must do when it generates."""

import pytest
import torch
from conftest import assistant, user
from torch.utils._pytree import tree_map_only
from transformers import TextIteratorStreamer, pipeline

from hf_dialog_copy import Turn
from hf_dialog_copy.inputs import Prompt
from hf_dialog_copy.sample import sample_chats
from hf_dialog_copy.text.tokenizer import SAYS_ID, spell

CHATS = [
    [user("QX-1 QX-1 QX-1 QX-1")],
    [user("Where is my order?"), assistant("你好 Ωmega Ωmega"), user("ЖЖ-7 ЖЖ-7 👩 👩 Ωmega")],
    [user("")],
]
DECODINGS = [{}, {"num_beams": 3}]
WITH_SCORES = {"return_dict_in_generate": True, "output_scores": True}


def prompts(model, chats):
    return model.tokenizer.apply_chat_template(
        chats, add_generation_prompt=True, padding=True, return_tensors="pt"
    )


@pytest.mark.parametrize("decoding", DECODINGS)
def test_a_batch_equals_single_calls(any_model, decoding):
    replies = any_model.decode_chats(CHATS, **decoding)
    assert replies == [any_model.decode_chats([chat], **decoding)[0] for chat in CHATS]
    assert len(set(replies)) == len(CHATS)
    assert any_model.reply([], **decoding) == []


def test_scores_are_distributions_that_line_up_with_the_new_ids(any_model):
    inputs = prompts(any_model, CHATS)
    output = any_model.generate(**inputs, **WITH_SCORES, num_beams=3, num_return_sequences=2)
    scores = torch.stack(output.scores, 1)
    new_ids = output.sequences.shape[1] - inputs["input_ids"].shape[1]
    assert scores.shape == (6, new_ids, any_model.config.vocab_size)
    assert torch.allclose(scores.exp().sum(-1), torch.tensor(1.0), atol=1e-5)
    steps = any_model.compute_transition_scores(
        output.sequences, output.scores, output.beam_indices
    )
    words = (steps != 0).sum(1)
    assert torch.allclose(steps.sum(1) / words, output.sequences_scores, atol=1e-5)


def test_a_seed_repeats_samples(any_model):
    def samples(seed):
        torch.manual_seed(seed)
        return any_model.reply(CHATS[:1], do_sample=True, temperature=5.0, num_return_sequences=4)

    assert samples(1) == samples(1) != samples(2)


def test_streaming_gives_the_same_reply(any_model):
    streamer = TextIteratorStreamer(any_model.tokenizer, skip_prompt=True, skip_special_tokens=True)
    [reply] = any_model.reply(CHATS[1:2], streamer=streamer)
    assert "".join(streamer) == reply
    assert reply


def test_a_begun_reply_goes_on_as_it_would_have(any_model):
    pipe = pipeline("text-generation", model=any_model, tokenizer=any_model.tokenizer)

    def final(chats, words, **options):
        outputs = pipe(chats, max_new_tokens=words, min_new_tokens=words, **options)
        return [output[0]["generated_text"][-1]["content"] for output in outputs]

    begun = [[*CHATS[0], assistant(final(CHATS[:1], words)[0])] for words in (1, 3)]
    expected = [final(CHATS[:1], words)[0] for words in (3, 5)]
    assert final(begun, 2, batch_size=2) == expected
    assert expected[0] != expected[1]


def test_the_pipeline_takes_a_string_as_one_user_turn(any_model):
    pipe = pipeline("text-generation", model=any_model, tokenizer=any_model.tokenizer)
    texts = ["QX-1 QX-1 QX-1 QX-1", "Where is 訂單?", ""]
    replies = [pipe(text, return_full_text=False)[0]["generated_text"] for text in texts]
    assert replies == any_model.decode_chats([[user(text)] for text in texts])


@pytest.mark.parametrize("decoding", DECODINGS)
def test_stepwise_scores_equal_teacher_forced_ones(any_model, decoding):
    model, turns = any_model, [Turn(**message) for message in CHATS[0]]
    output = model.generate(**prompts(model, CHATS[:1]), **WITH_SCORES, cases=[], **decoding)
    steps = model.compute_transition_scores(
        output.sequences, output.scores, output.get("beam_indices")
    )
    new_ids = output.sequences[0, -len(output.scores) :].tolist()

    [row] = model.encode_prompts([Prompt(turns)], cases=[])
    spelled = spell(" QX-1")
    words = [
        row.vocabulary.unknown[" QX-1"] if token == spelled[0] else token
        for token in new_ids
        if token not in spelled[1:]
    ]
    start = model.start([row])[1]
    logits = model(torch.tensor([[SAYS_ID, *words[:-1]]]), cache=start).logits[0]
    forced = logits[range(len(words)), words]
    assert len(words) > 1
    assert steps[steps != 0].tolist() == pytest.approx(forced.tolist(), abs=1e-5)


def test_no_sample_shows_a_marker_or_broken_text(any_model):
    torch.manual_seed(0)
    wild = {"do_sample": True, "temperature": 1e6, "top_k": 0, "num_return_sequences": 30}
    text = " ".join(any_model.reply(CHATS, **wild))
    assert "shipped" in text
    assert not any(bad in text for bad in ("\ufffd", "<", "omitted"))


@pytest.mark.parametrize("interval", [1, 8])
def test_the_plain_loop_equals_the_stock_one_as_replies_end(pipe, interval, monkeypatch):
    monkeypatch.setattr("hf_dialog_copy.generation.loop._check_interval", lambda ids: interval)
    chats = [chat["messages"][: 1 + 2 * (n % 2)] for n, chat in enumerate(sample_chats(24, seed=5))]
    plain = pipe.model.generate(**prompts(pipe.model, chats))
    stock = pipe.model.generate(**prompts(pipe.model, chats), return_dict_in_generate=True)
    assert torch.equal(plain, stock.sequences)
    assert len(set((plain[:, -40:] != 0).sum(1).tolist())) > 3


def test_an_option_that_the_plain_loop_lacks_is_still_honoured(any_model):
    [usual] = any_model.reply(CHATS[:1])
    any_model.generation_config.no_repeat_ngram_size = 1
    assert any_model.reply(CHATS[:1]) != [usual]


def test_a_step_never_waits_for_the_device(any_model):
    """Tensors on the meta device have no values, so a step that read one would fail."""
    if (model := any_model).config.model_type == "transformer":
        pytest.skip("BART reads its masks")
    with torch.no_grad():
        _, state = model.start(model.encode_prompts([Prompt([Turn("user", "QX-1")])], cases=[]))
    for part in (state, getattr(state, "network", state)):
        for name, value in vars(part).items():
            setattr(part, name, tree_map_only(torch.Tensor, lambda t: t.to("meta"), value))
    with torch.no_grad():
        assert model.to("meta")(
            torch.tensor([[SAYS_ID]], device="meta"), cache=state
        ).logits.is_meta


@pytest.mark.parametrize("decoding", DECODINGS)
def test_generation_runs_in_bfloat16(any_model, decoding):
    with torch.autocast("cpu", torch.bfloat16):
        rough = any_model.generate(**prompts(any_model, CHATS), **WITH_SCORES, **decoding)
    exact = any_model.generate(**prompts(any_model, CHATS), **WITH_SCORES, **decoding)
    assert rough.scores[0].dtype == torch.float32
    assert rough.scores[0].exp().amax(1).tolist() == pytest.approx(
        exact.scores[0].exp().amax(1).tolist(), abs=0.05
    )
