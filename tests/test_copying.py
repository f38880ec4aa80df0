"""Generation by a model that copies."""

import pytest
import torch
from conftest import assistant, tiny_model, user
from test_generation import CHATS
from transformers import TextIteratorStreamer

from hf_dialog_copy import InputError


@pytest.fixture
def copier():
    """A model that nearly always copies from the conversation."""
    model = tiny_model()
    with torch.no_grad():
        model.cross_copy.alpha.bias.fill_(-5)
        model.cross_copy.beta.bias.fill_(-3)
    return model


def test_no_decoding_gives_a_row_the_words_of_another(copier):
    torch.manual_seed(0)
    replies = copier.reply(CHATS, do_sample=True, temperature=1e6, top_k=0, num_return_sequences=30)
    first, second = " ".join(replies[:30]), " ".join(replies[30:60])
    assert "QX-1" in first and "Ωmega" not in first
    assert "Ωmega" in second and "QX-1" not in second


def test_unknown_words_are_copied_from_the_bank_or_from_the_callers_cases():
    model = tiny_model(privacy=False)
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


def test_a_copied_word_is_streamed_whole(copier):
    streamer = TextIteratorStreamer(copier.tokenizer, skip_prompt=True, skip_special_tokens=True)
    [reply] = copier.reply([[user("Ωmega Ωmega 👩 👩")]], streamer=streamer)
    assert "".join(streamer) == reply
    assert not reply.isascii()


def test_an_act_is_refused(copier):
    with pytest.raises(InputError, match="--model hrg"):
        copier.reply(CHATS, dialog_act="question")
