"""What a real server holds as a model folder changes. `.ci/with-opensearch` starts one."""

import json
import os
import shutil
from pathlib import Path

import pytest
from conftest import on_two_ranks, user, write_jsonl

from hf_dialog_copy import ReplyAssistant
from hf_dialog_copy.cases import search_cases
from hf_dialog_copy.modeling import load_model
from hf_dialog_copy.retrieval import RETRIEVERS
from hf_dialog_copy.sample import sample_chats

URL = "DIALOG_COPY_OPENSEARCH_URL"
QUESTION = "Where is my lamp?"
pytestmark = pytest.mark.skipif(URL not in os.environ, reason="needs a server")


@pytest.fixture
def indexes():
    """Gives the names of the indexes that have appeared during the test."""
    client = RETRIEVERS["opensearch"].connect()
    before = set(client.indices.get(index="dialog-copy-*"))

    def new():
        return set(client.indices.get(index="dialog-copy-*")) - before

    yield new
    for index in new():
        client.indices.delete(index=index)


@pytest.fixture
def folder(indexes, cli, chats_file, tmp_path):
    flags = ["--retriever", "opensearch", "--max-steps", 1]
    cli("train", chats_file, "--output", tmp_path / "model", *flags)
    return tmp_path / "model"


def found_by(model):
    return [case.dialogue.id for case in search_cases(model, [user(QUESTION)])]


def test_running_models_survive_an_edit_and_removed_text_stays_off_the_server(
    cli, folder, indexes, tmp_path
):
    running = load_model(str(folder))
    on_a_copy = load_model(str(shutil.copytree(folder, tmp_path / "copy")))
    [first], erased = indexes(), found_by(running)[0]
    cli("cases", "remove", folder, erased)
    assert found_by(running) and erased not in found_by(running)
    assert erased in found_by(on_a_copy)
    [second] = indexes()
    assert second != first

    RETRIEVERS["opensearch"].connect().indices.delete(index=second)
    assert json.loads(cli("cases", "search", folder, QUESTION, "--json").out)
    assert indexes() == {second}


def test_an_erasure_deletes_the_indexes_that_sent_replies_left(cli, folder, indexes):
    running = ReplyAssistant.from_pretrained(folder)
    running.record_feedback([user("My walrus vase leaks")], "Oh no.", customer="7")
    assert running.search_cases([user("walrus")]) and len(indexes()) == 1
    cli("cases", "remove", folder, "--customer", "7")
    assert not indexes()
    assert not running.search_cases([user("walrus")])


def test_retraining_deletes_the_old_index(cli, folder, indexes, tmp_path):
    [first], data = indexes(), write_jsonl(tmp_path / "new.jsonl", sample_chats(9, seed=1))
    flags = ["train", data, "--output", folder, "--overwrite", "--max-steps", 1]
    cli(*flags, "--from", folder)
    [second] = indexes()
    assert second != first
    cli(*flags)
    assert not indexes()


def test_a_change_of_back_end_deletes_the_index_once_the_server_can_be_reached(
    cli, folder, indexes, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.delenv(URL)
        assert "still holds" in cli("cases", "index", folder, "--retriever", "bm25").err
    assert indexes()
    cli("cases", "index", folder, "--retriever", "bm25")
    assert not indexes()


def test_two_ranks_share_a_new_index(indexes, chats_file, tmp_path):
    script = Path(__file__).parents[1] / "examples" / "train_ccn.py"
    flags = ["--retriever", "opensearch", "--max-steps", 1]
    on_two_ranks(script, chats_file, "--output", tmp_path / "model", *flags)
    assert len(indexes()) == 1 and found_by(load_model(str(tmp_path / "model")))
