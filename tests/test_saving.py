"""What every model must do when it is saved and loaded."""

import json
import shutil

import pytest
import torch
from conftest import contents, python, user
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

from hf_dialog_copy import InputError
from hf_dialog_copy.retrieval.bm25 import BM25Retriever
from hf_dialog_copy.store import Transaction

QUESTION = "Where is order QX-48213?"


@pytest.fixture
def model(any_model):
    return any_model


@pytest.fixture(params=["trained_folder", "hrg_folder"])
def trained(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def folder(model, tmp_path):
    model.save_pretrained(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize(
    "setup", ["import hf_dialog_copy; options = {}", "options = {'trust_remote_code': True}"]
)
def test_a_moved_folder_replies_the_same_offline_in_a_fresh_process(trained, tmp_path, setup):
    model = AutoModel.from_pretrained(trained)
    model.save_pretrained(tmp_path / "first")
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    script = f"""
{setup}
from transformers import AutoModel, pipeline
pipe = pipeline("text-generation", model={str(moved)!r}, **options)
print(pipe({QUESTION!r}, return_full_text=False)[0]["generated_text"])
AutoModel.from_pretrained({str(moved)!r}, **options).save_pretrained({str(tmp_path / "again")!r})
"""
    printed = python("-c", script, HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path / "home")).stdout
    assert printed.strip() == model.decode_chats([[user(QUESTION)]])[0] != ""
    assert contents(tmp_path / "again").keys() == contents(moved).keys()


def test_a_folder_holds_no_pickle_and_no_path(trained):
    files = contents(trained)
    assert {path.suffix for path in files} == {
        ".json",
        ".sqlite",
        ".safetensors",
        ".jinja",
        ".md",
        ".png",
        ".py",
        "",  # the lock
    }
    assert not any(str(trained.parent).encode() in data for data in files.values())


@pytest.mark.parametrize("auto_class", [AutoModel, AutoModelForCausalLM])
def test_loading_restores_weights_tokenizer_and_bank(model, folder, auto_class):
    loaded = auto_class.from_pretrained(folder.parent, subfolder=folder.name)
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)
    assert loaded.case_bank.cases == model.case_bank.cases
    assert loaded.generation_config.do_sample is False
    assert AutoTokenizer.from_pretrained(folder)(QUESTION) == model.tokenizer(QUESTION)


@pytest.mark.parametrize(("owner", "step"), [(BM25Retriever, "save"), (Transaction, "finish")])
def test_a_failed_save_leaves_the_previous_model_whole(model, folder, monkeypatch, owner, step):
    def disk_full(*_):
        raise OSError("No space left on device")

    before = contents(folder)
    with torch.no_grad():
        model.generator.bias += 1
    monkeypatch.setattr(owner, step, disk_full)
    with pytest.raises(OSError, match="No space"):
        model.save_pretrained(folder)
    assert contents(folder) == before


@pytest.mark.parametrize(
    "damage", [lambda p: p.unlink(), lambda p: p.write_bytes(p.read_bytes()[:30])]
)
@pytest.mark.parametrize(
    ("file", "named"),
    [
        ("config.json", "config"),
        ("model.safetensors", "weights"),
        ("tokenizer.json", "tokenizer"),
        ("cases/bank.json", "case bank"),
        ("cases/store.sqlite", "case bank"),
    ],
)
def test_a_damaged_file_is_named(folder, refusal, file, named, damage):
    damage(folder / file)
    assert named in refusal("reply", folder, "hi").replace(str(folder), "")


def test_a_store_from_another_save_is_refused(model, folder, tmp_path):
    model.save_pretrained(tmp_path / "other")
    shutil.copy(tmp_path / "other/cases/store.sqlite", folder / "cases")
    with pytest.raises(InputError, match="different saves"):
        AutoModel.from_pretrained(folder)


def test_missing_weights_are_not_made_up(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["generator.bias"]
    save_file(weights, folder / "other")
    shutil.move(folder / "other", folder / "model.safetensors")
    with pytest.raises(InputError, match=r"generator\.bias"):
        AutoModel.from_pretrained(folder)


def test_a_newer_format_is_refused(folder, refusal):
    config = json.loads((folder / "config.json").read_text())
    assert config["format_version"] == 3
    (folder / "config.json").write_text(json.dumps(config | {"format_version": 99}))
    assert "format version 99" in refusal("reply", folder, "hi")
    with pytest.raises(InputError, match="Upgrade"):
        AutoModel.from_pretrained(folder)
