"""A bank that stays current, and training that goes on from a model."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import conftest
import pytest
import torch
from conftest import PLANTED, SECRETS, assistant, contents, tiny_model, user, write_jsonl
from sqlalchemy import Connection
from transformers import AutoModel

from hf_dialog_copy import InputError, suggest
from hf_dialog_copy.cases import add_cases, editing, remove_cases, search_cases
from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.dialogue import alternating
from hf_dialog_copy.modeling import load_model
from hf_dialog_copy.sample import sample_chats
from hf_dialog_copy.store import Transaction
from hf_dialog_copy.training import TrainSettings
from hf_dialog_copy.training.continuing import prepare_from

QUESTION, ANSWER = "Do you sell vouchers?", "Yes, vouchers are sold at the till."
VOUCHERS = [
    {"id": f"v{n}", "messages": [user(f"{QUESTION} See order QX-{n}"), assistant(ANSWER)]}
    for n in range(8)
]


@pytest.fixture
def folder(trained_folder, tmp_path):
    return shutil.copytree(trained_folder, tmp_path / "model")


@pytest.fixture
def open_folder(tmp_path):
    tiny_model(privacy=False).save_pretrained(tmp_path / "open")
    return tmp_path / "open"


def on_disk(folder):
    return conftest.on_disk(folder).lower()


def ids(folder):
    return [dialogue.id for dialogue in load_model(str(folder)).case_bank.dialogues]


def chat(its_id, *texts):
    return {"id": its_id, "messages": [*alternating(texts[:-1]), assistant(texts[-1])]}


def test_added_cases_are_used_and_removed_ones_leave_the_disk(cli, folder, tmp_path):
    assert "voucher" not in on_disk(folder)
    cli("cases", "add", folder, write_jsonl(tmp_path / "new.jsonl", VOUCHERS))
    found = json.loads(cli("cases", "search", folder, QUESTION, "--json").out)
    assert found[0]["messages"] == [user(f"{QUESTION} See order [number]"), assistant(ANSWER)]
    model = load_model(str(folder))
    assert model.reply([[user(QUESTION)]]) == model.decode_chats([[user(QUESTION)]]) == [ANSWER]

    cli("cases", "remove", folder, found[0]["id"], *(f"v{n}" for n in range(8)))
    assert "voucher" not in on_disk(folder)


@pytest.mark.parametrize("command", ["cases add {0} {1}", "train {1} --from {0} --output {0}2"])
def test_new_cases_are_blanked_like_the_rest(cli, folder, tmp_path, command):
    hotline = "You can call our hotline on 800-555-0100, every day from 9 to 5."
    courier = "Your courier is Bartholomew, and you can reach them on 020 7946 0999."
    chats = [{"messages": messages} for messages in PLANTED] + [chat("h", "Hello?", hotline)]
    chats += [
        chat(f"{n}c", f"Who is bringing it? {n}", courier.replace("Bartholomew", "[name]"))
        for n in range(4)
    ]
    data = write_jsonl(tmp_path / "new.jsonl", chats)
    flags = ["--max-steps", 1, "--validation", data] * command.startswith("train")
    cli(*command.format(folder, data).split(), *flags)

    result = Path(f"{folder}2") if flags else folder
    saved = on_disk(result)
    assert not [s for s in [*SECRETS["en"], *SECRETS["zh"], "7946 0999"] if s.lower() in saved]
    added = load_model(str(result)).case_bank.dialogues[-len(chats) :]
    assert hotline in [dialogue.turns[-1].content for dialogue in added]


def test_an_id_replaces_only_an_earlier_copy(open_folder):
    with editing(open_folder) as model:
        add_cases(model, [chat("t", "lamp", "A")])
        add_cases(model, [chat("t", "lamp", "A"), chat("1", "kettle", "B")])
        add_cases(model, [chat("t", "lamp", "A", "thanks", "C")])
        assert search_cases(model, [user("kettle")])[0].reply.content == "B"
    assert ids(open_folder) == ["1", "2", "1", "t"]
    assert len(load_model(str(open_folder)).case_bank) == 5


@pytest.mark.parametrize("privacy", [True, False])
def test_conversations_that_were_given_no_id_never_share_one(privacy):
    model = tiny_model(privacy=privacy)
    lamp, rug = ([user("hi"), assistant(f"Your {thing} is late.")] for thing in ("lamp", "rug"))
    for data in ([lamp], [rug], [lamp], [[*rug, user("Why?"), assistant("Snow.")]]):
        add_cases(model, data)
    first, second = model.case_bank.dialogues[2:]
    assert (len(first.turns), len(second.turns)) == (2, 4)
    remove_cases(model, [first.id])
    assert model.case_bank.dialogues[2:] == [second]


def test_a_loaded_model_follows_edits_to_its_folder(cli, open_folder, tmp_path):
    def answers(model):
        return {case.reply.content for case in search_cases(model, [user("my order")], 9)}

    plain, edited = (AutoModel.from_pretrained(open_folder) for _ in range(2))
    add_cases(edited, [chat("own", "order", "Mine")])
    cli("cases", "remove", open_folder, "1")
    cli("cases", "add", open_folder, write_jsonl(tmp_path / "a.jsonl", [chat("n", "order", "New")]))
    assert [case.id for case in suggest(plain, [user("my order")]).cases] == ["n", "2"]
    bank = plain.case_bank
    assert answers(plain) == {"New"} and plain.case_bank is bank
    edited.save_pretrained(open_folder)
    assert answers(edited) == answers(plain) == {"Mine", "New"}
    shutil.rmtree(open_folder)
    assert answers(plain) == {"Mine", "New"}


def test_a_loaded_model_drops_what_retraining_dropped_and_takes_nothing_new(open_folder):
    running, retrained = (
        AutoModel.from_pretrained(open_folder),
        tiny_model(privacy=False, hidden_size=16),
    )
    remove_cases(retrained, ["1"])
    add_cases(retrained, [chat("n", "order", "New")])
    retrained.save_pretrained(open_folder)
    running.reply([[user("my order")]])
    assert [dialogue.id for dialogue in running.case_bank.dialogues] == ["2"]


def test_one_unknown_id_removes_nothing(refusal, open_folder):
    assert "'7'" in refusal("cases", "remove", open_folder, "1", "7")
    assert ids(open_folder) == ["1", "2"]
    assert "not a model folder" in refusal("cases", "remove", open_folder / "cases", "1")


def test_cases_are_not_added_to_a_model_that_would_ignore_them():
    with pytest.raises(InputError, match="--from"):
        add_cases(tiny_model("hrg"), VOUCHERS)


def test_a_bank_can_be_emptied(cli, open_folder):
    cli("cases", "remove", open_folder, "1", "2")
    assert cli("cases", "search", open_folder, "my order", "--json").out == "[]\n"
    assert cli("reply", open_folder, "my order").out


@pytest.mark.parametrize(("owner", "step"), [(Transaction, "put_rows"), (Connection, "commit")])
def test_an_interrupted_change_leaves_the_old_bank_whole(open_folder, monkeypatch, owner, step):
    def interrupt(*_):
        raise KeyboardInterrupt

    with (
        monkeypatch.context() as patch,
        pytest.raises(KeyboardInterrupt),
        editing(open_folder) as model,
    ):
        remove_cases(model, ["2"])
        patch.setattr(owner, step, interrupt)
    assert ids(open_folder) == ["1", "2"]
    with editing(open_folder) as model:
        remove_cases(model, ["1"])
    assert "zürich" not in on_disk(open_folder)


def test_saving_over_a_folder_leaves_nothing_of_its_bank(cli, open_folder):
    cli("cases", "remove", open_folder, "2")
    model = load_model(str(open_folder))
    remove_cases(model, ["1"])
    model.save_pretrained(open_folder)
    assert "zürich" not in on_disk(open_folder)


def test_editors_at_the_same_time_lose_nothing(open_folder):
    def add(name):
        with editing(open_folder) as model:
            add_cases(model, [chat(name, "lamp", name)])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(add, "abc"))
    assert sorted(ids(open_folder)) == list("12abc")


def test_a_trained_model_changes_back_end(cli, folder, tiny_encoder, tmp_path):
    encoder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    cli("cases", "index", folder, "--retriever", "faiss", "--encoder", encoder)
    shutil.rmtree(encoder)
    assert str(tmp_path).lower() not in on_disk(folder)
    assert AutoModel.from_pretrained(folder).case_bank.retriever.name == "faiss"
    assert "QX-48213" in cli("reply", folder, "Where is order QX-48213?").out
    assert AutoModel.from_pretrained(folder, retriever="bm25").case_bank.retriever.name == "bm25"


def test_going_on_learns_new_words_and_keeps_the_old(cli, folder, tmp_path):
    before, data = contents(folder), write_jsonl(tmp_path / "new.jsonl", VOUCHERS)
    cli("train", data, "--from", folder, "--output", tmp_path / "next", "--max-steps", 100)
    old, new = load_model(str(folder)), load_model(str(tmp_path / "next"))
    assert contents(folder) == before
    assert new.vocabulary.items() > old.vocabulary.items() and " vouchers" in new.vocabulary
    assert len(new.case_bank) == len(old.case_bank) + len(VOUCHERS)
    assert new.reply([[user(f"{QUESTION} See order ZZ-1")]])[0].startswith("Yes, vouchers")
    assert "QX-48213" in new.reply([[user("Where is order QX-48213?")]])[0]


def test_going_on_starts_from_the_old_weights(cli, hrg_folder, tmp_path):
    data = write_jsonl(tmp_path / "new.jsonl", VOUCHERS)
    cli("train", data, "--from", hrg_folder, "--output", tmp_path / "next", "--max-steps", 1)
    old, new = load_model(str(hrg_folder)), load_model(str(tmp_path / "next"))
    assert new.config.acts == old.config.acts and new.config.vocab_size > old.config.vocab_size
    for rows in (slice(old.config.vocab_size), slice(-7, None)):  # the words, and the shapes
        assert torch.allclose(new.embedding.weight[rows], old.embedding.weight[rows], atol=0.01)


def test_going_on_does_not_replay_what_it_validates_on(open_folder):
    model, dialogues = load_model(str(open_folder)), read_corpus(VOUCHERS).dialogues
    add_cases(model, VOUCHERS)
    settings = TrainSettings(start_from=str(open_folder), privacy=False)
    data = prepare_from(model, dialogues, None, "assistant", settings)
    [held_out] = (training_example.example.dialogue.id for training_example in data.validation)
    taught = {training_example.example.dialogue.id for training_example in data.train}
    assert taught == {dialogue.id for dialogue in data.bank.dialogues} - {held_out}
    assert len(data.bank.dialogues) == 2 + len(VOUCHERS)


def test_going_on_never_changes_privacy_or_the_model(refusal, open_folder, tmp_path):
    data = write_jsonl(tmp_path / "new.jsonl", sample_chats(5))
    flags = ["train", data, "--from", open_folder, "--output", tmp_path / "next"]
    assert "pass --no-privacy" in refusal(*flags)
    assert "--model" in refusal(*flags, "--no-privacy", "--model", "hrg")
    assert "--num-cases" in refusal(*flags, "--no-privacy", "--num-cases", 1)
