import json

import pytest
from conftest import assistant, bank_of, contents, dialogue, replies, user, write_jsonl

from hf_dialog_copy.modeling import load_model
from hf_dialog_copy.training import reranking

ANSWERS = ["it has shipped", *(f"{word} {word}" for word in "abcdefgh")]
# Keywords cannot tell these apart, but half of all replies are the first answer.
PAST = [dialogue(str(n), f"lamp {n}", ANSWERS[n % 2 * (n // 2 % 8 + 1)]) for n in range(1, 241)]


def test_positives_have_the_replies_most_like_the_true_one():
    bank = bank_of(*PAST[:40])
    truth = {dialogue.turns[0]: dialogue for dialogue in bank.dialogues}
    contrasts = list(reranking.labelled_pairs(bank, seed=0))
    assert len(contrasts) >= 20
    for (context, positive), (_, negative) in contrasts:
        own = truth[context[0]]
        assert own not in (positive.dialogue, negative.dialogue)
        if own.turns[1].content == ANSWERS[0]:
            assert positive.reply.content == ANSWERS[0] != negative.reply.content


def test_a_reranker_learns_and_reorders(tiny_encoder, monkeypatch):
    monkeypatch.setattr(reranking, "_LEARNING_RATE", 1e-2)
    bank = bank_of(*PAST)
    assert replies(bank, "lamp")[0] != ANSWERS[0]
    bank.reranker = reranking.train_reranker(bank, tiny_encoder)
    assert replies(bank, "lamp") == [ANSWERS[0]] * 3
    assert replies(bank, "zzz") == []


def test_one_command_trains_it_and_it_stays_with_the_model(cli, chats_file, tiny_encoder, tmp_path):
    folder = tmp_path / "model"

    def found():
        return json.loads(cli("cases", "search", folder, "Where is my lamp?", "--json").out)

    cli("train", chats_file, "--output", folder, "--max-steps", 1)
    plain = found()
    cli("cases", "rerank", folder, "--encoder", tiny_encoder, "--max-minutes", 1e-6)
    assert plain != found() == found()
    assert not any(tiny_encoder.encode() in data for data in contents(folder).values())
    cli("cases", "add", folder, write_jsonl(tmp_path / "a.jsonl", [[user("Hm"), assistant("Hi")]]))
    assert load_model(str(folder)).case_bank.reranker
    cli("cases", "rerank", folder, "--encoder", "none")
    assert not list(folder.glob("cases/*/reranker"))


def test_the_paper_preset_has_one(cli, chats_file, tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(reranking, "_ENGLISH_ENCODER", tiny_encoder)
    cli("train", chats_file, "--output", tmp_path / "m", "--preset", "paper", "--max-steps", 1)
    model = load_model(str(tmp_path / "m"))
    assert model.case_bank.reranker and model.reply([[user("Where is my lamp?")]])


@pytest.mark.parametrize(
    ("flags", "message"), [([], "encoder"), (["--num-cases", 0], "no similar")]
)
def test_a_mistake_is_named_before_training(refusal, chats_file, tmp_path, flags, message):
    output = tmp_path / "model"
    assert message in refusal(
        "train", chats_file, "--output", output, "--reranker", tmp_path, *flags
    )
    assert not output.exists()
