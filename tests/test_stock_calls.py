"""Calls that any causal language model on the Hub takes."""

import logging

import datasets
import pytest
import torch
from conftest import assistant, tiny_model, user
from hypothesis import given
from hypothesis import strategies as st

from hf_dialog_copy import InputError
from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.inputs.spelling import align
from hf_dialog_copy.sample import sample_chats
from hf_dialog_copy.text.tokenizer import ExtendedVocabulary
from hf_dialog_copy.training import TrainSettings, train

QUESTION = "Where is order QX-48213?"
CHATS = [
    [user("Where is QX-1?"), assistant("It has shipped (QX-1), 你好 Ωmega"), user("thanks")],
    [user("my order"), assistant("thanks.")],
]
TINY = tiny_model(privacy=False)


def encoded(model, chats, **options):
    return model.tokenizer.apply_chat_template(chats, padding=True, return_tensors="pt", **options)


def test_forward_gives_each_position_a_distribution_and_the_usual_loss(any_model):
    plain = any_model.tokenizer(["It has shipped.", "QX-1"], padding=True, return_tensors="pt")
    for inputs in (plain, encoded(any_model, CHATS)):
        labels = inputs.input_ids.where(inputs.attention_mask > 0, -100)
        output = any_model(**inputs, labels=labels)
        assert output.logits.shape == (*labels.shape, any_model.config.vocab_size)
        assert torch.allclose(output.logits.exp().sum(-1), torch.tensor(1.0), atol=1e-4)
        expected = torch.nn.functional.cross_entropy(output.logits[:, :-1].mT, labels[:, 1:])
        assert output.loss.item() == pytest.approx(expected.item())
        gradient = torch.autograd.grad(output.loss, any_model.embedding.weight)[0]
        assert gradient.isfinite().all() and gradient.any()


def test_forward_scores_a_reply_as_generate_did(pipe):
    model = pipe.model
    inputs = encoded(model, [[user(QUESTION)]], add_generation_prompt=True)
    output = model.generate(**inputs, return_dict_in_generate=True, output_scores=True)
    steps = model.compute_transition_scores(output.sequences, output.scores)[0]
    logits = model(output.sequences).logits[0, -len(steps) - 1 : -1]
    forced = logits.gather(1, output.sequences[0, -len(steps) :, None])[:, 0]
    assert forced.tolist() == pytest.approx(steps.tolist(), abs=1e-4)
    first = output.sequences[0, -len(steps)]
    for prompt in (inputs, model.tokenizer(QUESTION, return_tensors="pt")):
        assert model(**prompt).logits[0, -1].argmax() == first


def test_a_stock_training_loop_teaches_a_reply():
    model = tiny_model(embedding_size=16, dropout=0.0)
    inputs = encoded(model, [[user("QX-1"), assistant("It has shipped, QX-1")]])
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(40):
        optimizer.zero_grad()
        model(**inputs, labels=inputs.input_ids).loss.backward()
        optimizer.step()
    assert model.reply([[user("QX-1")]]) == ["It has shipped, QX-1"]


@given(st.lists(st.sampled_from(["my", "QX-1", " ", "\n", "(", "你", "é", ".", "'s"])).map("".join))
def test_each_word_is_aligned_with_the_ids_that_spell_it(text):
    vocabulary, ids = ExtendedVocabulary(TINY.vocabulary), TINY.tokenizer(text).input_ids
    spelled = align(ids, TINY.tokenizer, vocabulary)
    assert [token for _, spelling in spelled for token in spelling] == ids
    for word, spelling in spelled:
        [expected] = vocabulary.decode([word], TINY.tokenizer)
        assert TINY.tokenizer.decode(spelling).strip(" ") == expected.strip(" \ufdd0")


@pytest.mark.parametrize("decoding", [{}, {"num_beams": 3}])
@pytest.mark.parametrize("phrase", ["shipped", " has shipped", "QX-48213", "."])
def test_bad_words_are_not_said(pipe, phrase, decoding):
    chats = [[user("Hi, where is order ZD-90417?")], [user(QUESTION)]]
    assert phrase in pipe.model.reply(chats, **decoding)[1]
    banned = pipe.tokenizer([phrase], add_special_tokens=False).input_ids
    replies = pipe.model.reply(chats, bad_words_ids=banned, **decoding)
    assert phrase not in "".join(replies)
    assert "ZD-90417" in replies[0] or phrase != "QX-48213"


def test_a_model_that_never_copies_takes_unknown_bad_words():
    model = tiny_model("lstm")
    banned = model.tokenizer(["Zzz"], add_special_tokens=False).input_ids
    assert model.reply(CHATS, bad_words_ids=banned) == model.reply(CHATS)


@pytest.mark.parametrize("stop", ["QX-48213", ["-482", "zzz"]])
def test_a_stop_string_is_seen_in_a_copied_word(pipe, stop):
    chats = [[user(QUESTION)], [user("Where is order ZD-90417?")]]
    whole, other = pipe.model.decode_chats(chats)
    outputs = pipe(chats, stop_strings=stop, tokenizer=pipe.tokenizer, batch_size=2)
    stopped = [output[0]["generated_text"][-1]["content"] for output in outputs]
    assert stopped == [whole[: whole.index("48213") + 5], other]
    assert stopped[0] != whole


@pytest.mark.parametrize("option", ["output_attentions", "output_hidden_states"])
def test_what_cannot_be_given_is_named(option):
    inputs = TINY.tokenizer("my order", return_tensors="pt")
    for call in (TINY, TINY.generate):
        with pytest.raises(InputError, match=f"does not support {option}"):
            call(**inputs, **{option: True})


@pytest.mark.parametrize("kind", [None, "torch", "numpy", "pandas", "arrow"])
def test_a_dataset_reads_the_same_formatted_or_saved_to_disk(kind, tmp_path):
    chats = sample_chats(4)
    expected, dataset = read_corpus(chats).dialogues, datasets.Dataset.from_list(chats)
    dataset.set_format(kind)
    dataset.save_to_disk(tmp_path / "one")
    datasets.DatasetDict(train=dataset, test=dataset.take(1)).save_to_disk(tmp_path / "splits")
    for source in (dataset, tmp_path / "one", tmp_path / "splits"):
        assert read_corpus(source).dialogues == expected


def test_quiet_shows_results_and_no_progress(cli, chats_file, tmp_path):
    assert (
        cli("train", chats_file, "--output", tmp_path / "m", "--max-steps", 1, "--quiet").err == ""
    )
    quiet, usual = cli("--quiet", "convert", chats_file), cli("convert", chats_file)
    assert quiet.out == usual.out and not quiet.err and "40 dialogues" in usual.err


def test_the_logger_silences_training(tmp_path, caplog, capsys):
    with caplog.at_level(logging.WARNING, "hf_dialog_copy"):
        train(sample_chats(9), tmp_path, settings=TrainSettings(max_steps=1))
    assert not caplog.records and "Training" not in capsys.readouterr().err
