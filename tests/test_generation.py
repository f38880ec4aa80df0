import pytest
import torch
from conftest import assistant, tiny_model, user
from transformers import TextIteratorStreamer, pipeline

from hf_dialog_copy import Dialogue, Example, InputError, Turn
from hf_dialog_copy.training.examples import Collator, Lesson

CHATS = [
    [user("QX-1 QX-1 QX-1 QX-1")],
    [user("Where is my order?"), assistant("你好 Ωmega Ωmega"), user("ЖЖ-7 ЖЖ-7 👩 👩 Ωmega")],
    [user("")],
]
DECODINGS = [{}, {"num_beams": 3}]
WITH_SCORES = {"return_dict_in_generate": True, "output_scores": True}


@pytest.fixture
def copier():
    """A model that nearly always copies from the conversation."""
    model = tiny_model()
    with torch.no_grad():
        model.cross_copy.alpha.bias.fill_(-5)
        model.cross_copy.beta.bias.fill_(-3)
    return model


def prompts(model, chats):
    return model.tokenizer.apply_chat_template(
        chats, add_generation_prompt=True, padding=True, return_tensors="pt"
    )


@pytest.mark.parametrize("decoding", DECODINGS)
def test_a_batch_equals_single_calls(copier, decoding):
    replies = copier.reply(CHATS, **decoding)
    assert replies == [copier.reply([chat], **decoding)[0] for chat in CHATS]
    assert "QX-1" in replies[0]


def test_no_decoding_gives_a_row_the_words_of_another_or_broken_text(copier):
    torch.manual_seed(0)
    replies = copier.reply(CHATS, do_sample=True, temperature=1e6, top_k=0, num_return_sequences=30)
    first, second = " ".join(replies[:30]), " ".join(replies[30:60])
    assert "QX-1" in first and "Ωmega" not in first
    assert "Ωmega" in second and "QX-1" not in second
    assert not any(bad in first + second for bad in ("\ufffd", "<", "omitted"))


@pytest.mark.parametrize("decoding", DECODINGS)
def test_stepwise_scores_equal_teacher_forced_ones(copier, decoding):
    output = copier.generate(**prompts(copier, CHATS[:1]), **WITH_SCORES, cases=[], **decoding)
    steps = copier.compute_transition_scores(
        output.sequences, output.scores, output.get("beam_indices")
    )
    reply = copier.tokenizer.decode(
        output.sequences[0, -len(output.scores) :], skip_special_tokens=True
    )
    assert "QX-1" in reply

    turns = [Turn("user", CHATS[0][0]["content"]), Turn("assistant", reply)]
    batch = Collator(copier.vocabulary, copier.config)(
        [Lesson(Example(Dialogue("", turns), 1), (), [])]
    )
    labels = batch.pop("labels")
    forced = copier(**batch).logits.gather(2, labels[..., None]).flatten()
    assert steps[steps != 0].tolist() == pytest.approx(forced.tolist(), abs=1e-5)


def test_scores_are_distributions_that_line_up_with_the_new_ids(copier):
    inputs = prompts(copier, CHATS)
    output = copier.generate(**inputs, **WITH_SCORES, num_beams=3, num_return_sequences=2)
    scores = torch.stack(output.scores, 1)
    new_ids = output.sequences.shape[1] - inputs["input_ids"].shape[1]
    assert scores.shape == (6, new_ids, copier.config.vocab_size)
    assert torch.allclose(scores.exp().sum(-1), torch.tensor(1.0), atol=1e-5)
    steps = copier.compute_transition_scores(output.sequences, output.scores, output.beam_indices)
    words = (steps != 0).sum(1)
    assert torch.allclose(steps.sum(1) / words, output.sequences_scores, atol=1e-5)


def test_a_seed_repeats_samples(model):
    def samples(seed):
        torch.manual_seed(seed)
        return model.reply(CHATS[:1], do_sample=True, num_return_sequences=4)

    assert samples(1) == samples(1) != samples(2)


def test_streaming_gives_the_same_reply(copier):
    streamer = TextIteratorStreamer(copier.tokenizer, skip_prompt=True, skip_special_tokens=True)
    [reply] = copier.reply(CHATS[1:2], streamer=streamer)
    assert "".join(streamer) == reply
    assert not reply.isascii()


def test_unknown_words_are_copied_from_the_bank_or_from_the_callers_cases(model):
    with torch.no_grad():
        model.cross_copy.beta.bias.fill_(20)

    def words(chats, **options):
        torch.manual_seed(0)
        replies = model.reply(chats, do_sample=True, num_return_sequences=20, **options)
        return [" ".join(replies[start : start + 20]) for start in range(0, len(replies), 20)]

    chat = [user("Where is my order?")]
    assert "Zürich" in words([chat])[0]
    [given] = words([chat], cases=[[user("a"), assistant("Kraków")]])
    assert "Kraków" in given and "Zürich" not in given
    first, second = words([chat, chat], cases=[[[assistant("Kraków")]], []])
    assert "Kraków" in first and "Kraków" not in second


def test_cases_for_a_model_without_any_are_refused():
    with pytest.raises(InputError, match="no cases"):
        tiny_model(num_cases=0).reply(CHATS[:1], cases=[[assistant("hi")]])


def test_a_begun_reply_goes_on_as_it_would_have(copier):
    pipe = pipeline("text-generation", model=copier, tokenizer=copier.tokenizer)

    def final(chats, words, **options):
        outputs = pipe(chats, max_new_tokens=words, min_new_tokens=words, **options)
        return [output[0]["generated_text"][-1]["content"] for output in outputs]

    begun = [[*CHATS[0], assistant(final(CHATS[:1], words)[0])] for words in (1, 3)]
    expected = [final(CHATS[:1], words)[0] for words in (3, 5)]
    assert final(begun, 2, batch_size=2) == expected
    assert expected[1].count("QX-1") > 1


def test_the_pipeline_takes_a_string_as_one_user_turn(copier):
    pipe = pipeline("text-generation", model=copier, tokenizer=copier.tokenizer)
    texts = ["QX-1 QX-1 QX-1 QX-1", "Where is 訂單?", ""]
    replies = [pipe(text, return_full_text=False)[0]["generated_text"] for text in texts]
    assert replies == copier.reply([[user(text)] for text in texts])
