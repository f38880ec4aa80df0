"""What earlier releases saved still opens whole, and what their docs named still imports.

`format-1/` and `format-2/` are folders that 0.1.0 (commit 5d7b4e6) and 0.2.0 (9d51339) saved, with
invented text and without weights. `format-1.json` has each kind of model's config, and what 0.1.0
replied under the weights that are made here.
"""

import json
import shutil
import zlib
from hashlib import sha256
from pathlib import Path
from pkgutil import resolve_name

import pytest
import torch
from conftest import assistant, contents, on_disk, user, write_jsonl
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModel, AutoTokenizer

from hf_dialog_copy import InputError, ReplyAssistant
from hf_dialog_copy.modeling.saving.folder import identity

HERE = Path(__file__).parent
RECORDED = json.loads((HERE / "format-1.json").read_bytes())
CHATS = [
    [{"role": "user", "content": text}] for text in ("Where is my order QX-1?", "thanks, 你好")
]
NAMES = {
    "": "InputError complete suggest",
    ".cases": "add_answers add_cases editing list_answers remove_cases search_cases use_retriever",
    ".dataset_scripts": "ReadOptions Transcripts JDDC CDD SGD DailyDialog",
    ".evaluation": "Bleu Rouge Distinct EmbeddingSimilarity ActAccuracy",
    ".modeling": "MODELS DialogModel",
    ".sample": "sample_chats",
    ".training": "TrainSettings train",
}


def with_weights(name, folder, config):
    """Copy a released folder and give it seeded weights, which are returned."""
    shutil.copytree(HERE / name, folder)
    (folder / "config.json").write_text(json.dumps(config))
    weights = {}
    untrained = AutoModel.from_config(AutoConfig.from_pretrained(folder))
    for name, tensor in untrained.state_dict().items():
        generator = torch.Generator().manual_seed(zlib.crc32(name.encode()))
        weights[name] = torch.rand(tensor.shape, generator=generator) - 0.5
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return weights


def update(file, **fields):
    file.write_text(json.dumps(json.loads(file.read_bytes()) | fields))


def results(config, folder):
    """A digest of the weights' names and shapes, the replies, and the scores of their words."""
    weights = with_weights("format-1", folder, config)
    model = AutoModel.from_pretrained(folder)
    inputs = model.tokenizer.apply_chat_template(
        CHATS[0], add_generation_prompt=True, return_tensors="pt"
    )
    varied = {"min_new_tokens": 8, "no_repeat_ngram_size": 1}  # untrained, it would say little
    output = model.generate(**inputs, **varied, output_scores=True, return_dict_in_generate=True)
    shapes = sorted((name, list(tensor.shape)) for name, tensor in weights.items())
    return {
        "layout": sha256(repr(shapes).encode()).hexdigest()[:16],
        "replies": model.reply(CHATS, **varied),
        "score": model.compute_transition_scores(output.sequences, output.scores).sum().item(),
    }


@pytest.mark.parametrize("kind", RECORDED)
def test_a_folder_of_format_1_gives_the_replies_that_it_gave(kind, tmp_path):
    expected = RECORDED[kind]["results"]
    found = results(RECORDED[kind]["config"], tmp_path / "model")
    assert found == expected | {"score": pytest.approx(expected["score"], abs=1e-3)}


@pytest.fixture
def format_1(tmp_path):
    """With privacy on, and details that the rules of that release let through."""
    with_weights(
        "format-1", folder := tmp_path / "one", RECORDED["ccn"]["config"] | {"privacy": True}
    )
    chats = [
        [user("I am Zebulon Quarrington, zeb@mailbox.example"), assistant("Hello, Zebulon.")],
        [user("thanks"), assistant("Ring the courier on 020 7946 0321.")],
    ]
    rows = [{"id": str(n), "messages": chat, "fingerprint": n} for n, chat in enumerate(chats)]
    write_jsonl(folder / "cases/bank-1/dialogues.jsonl", rows)
    return folder


@pytest.fixture
def format_2(tmp_path):
    config = json.loads((HERE / "format-2/config.json").read_bytes())
    with_weights("format-2", folder := tmp_path / "two", config)
    saved = identity(folder, AutoTokenizer.from_pretrained(folder).get_vocab())
    update(folder / "config.json", digest=saved["digest"])
    update(folder / "cases/bank.json", model=saved)
    return folder


def test_a_bank_of_format_1_is_blanked_and_its_weights_stay_suspect_until_retrained(
    format_1, cli, chats_file, tmp_path, caplog
):
    model = AutoModel.from_pretrained(format_1)
    assert model.case_bank.replies == ["Hello, [name].", "Ring the courier on [phone]."]
    assert "can hold customers' details" in caplog.text

    cli("cases", "remove", format_1, "--customer", "zeb@mailbox.example")
    assert "7946" not in on_disk(format_1) and len(model.current_bank()) == 1
    cli("train", chats_file, "--from", format_1, "--output", tmp_path / "next", "--max-steps", 1)
    for folder in format_1, tmp_path / "next":
        with pytest.raises(InputError, match="Train it again"):
            AutoModel.from_pretrained(folder).push_to_hub("team/old", private=False)
    cli("train", chats_file, "--output", format_1, "--overwrite", "--max-steps", 1)
    assert not AutoModel.from_pretrained(format_1).config.may_hold_details


def test_a_folder_of_format_2_opens_without_a_write(format_2):
    before = contents(format_2)
    assert ReplyAssistant.from_pretrained(format_2).suggest([user("When do you close?")])
    assert contents(format_2) == before


@pytest.mark.parametrize("first", ["nothing", "an edit", "retraining"])
def test_a_folder_of_format_2_loses_nothing(format_2, first, cli, chats_file):
    running = AutoModel.from_pretrained(format_2)
    if first == "an edit":
        cli("cases", "remove", format_2, "T-2")
    if first == "retraining":
        cli("train", chats_file, "--output", format_2, "--overwrite", "--max-steps", 1)
    desk = ReplyAssistant.from_pretrained(format_2)
    sent = {"Sorry about the table.", "We will mend it.", "Only small harps."}
    assert {"Yes, call us on 0800 555 0199.", *sent} <= set(desk.model.case_bank.replies)
    assert [answer.text for answer in desk.answers()] == ["We close at five."]
    stats = desk.stats()
    assert (stats.replies, stats.accepted) == (3, 33.3)
    assert sum(day.replies for day in stats.by_day.values()) == 3
    assert stats.unanswered == [{"question": "Do you repair harps?", "count": 1}]

    desk.add_cases([{"question": "Is the blue heron ready?", "answer": "Ring 0800 555 0199."}])
    assert "Ring 0800 555 0199." in desk.model.current_bank().replies
    desk.take_back("3")
    desk.remove_customer("cy@example.com")
    if first != "retraining":
        desk.remove_customer("ada@example.com")
    erased = "heron", "harps", "giraffe", "Where is my order?"
    assert not [text for text in erased if text in on_disk(format_2 / "cases")]
    assert sent.isdisjoint(running.current_bank().replies)
    assert not list(format_2.rglob("*.jsonl")) and not (format_2 / "cases/pending").exists()
    assert json.loads((format_2 / "config.json").read_bytes())["format_version"] == 3


def test_an_old_bank_with_lines_taken_out_is_refused(format_2):
    [file] = format_2.rglob("dialogues.jsonl")
    file.write_bytes(file.read_bytes().splitlines()[1])
    with pytest.raises(InputError, match="does not hold the cases that were indexed"):
        AutoModel.from_pretrained(format_2)


def test_every_documented_name_imports():
    for module, names in NAMES.items():
        assert all(resolve_name(f"hf_dialog_copy{module}:{name}") for name in names.split())
