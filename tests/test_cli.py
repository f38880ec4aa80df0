import json
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import assistant, python, user, write_jsonl

from hf_dialog_copy.cli import flags
from hf_dialog_copy.papers import PAPERS
from hf_dialog_copy.retrieval import RETRIEVERS
from hf_dialog_copy.sample import sample_chats
from hf_dialog_copy.training import PRESETS

YARDSTICK = Path(__file__).parents[2] / "shared" / "score.py"


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_reply_prints_the_reply_alone(cli, trained_folder, pipe):
    turns = [
        "Where is my lamp?",
        "Sorry about the wait. What is your order number?",
        "It's PL-55123.",
    ]
    expected = pipe([user(turns[0]), assistant(turns[1]), user(turns[2])])[0]["generated_text"][-1]
    assert "PL-55123" in expected["content"]
    assert cli("reply", trained_folder, *turns).out == expected["content"] + "\n"
    assert json.loads(cli("reply", trained_folder, *turns, "--json").out) == {
        "reply": expected["content"]
    }


def test_convert_prints_canonical_lines_that_read_back_the_same(cli, tmp_path):
    (tmp_path / "a.csv").write_text(
        "Ticket;Author;Body\n7;Customer;Hi\n7;Agent;你好", encoding="utf-8"
    )
    printed = cli("convert", tmp_path / "a.csv").out
    assert lines(printed) == [{"id": "7", "messages": [user("Hi"), assistant("你好")]}]
    assert cli("convert", write_jsonl(tmp_path / "a.jsonl", lines(printed))).out == printed


@pytest.mark.parametrize("language", ["en", "zh"])
def test_evaluate_writes_every_example_and_beats_the_baseline(
    cli, trained_folder, tmp_path, language
):
    chats = sample_chats(30, seed=7, language=language)
    data, output = write_jsonl(tmp_path / "test.jsonl", chats), tmp_path / "predictions.jsonl"
    result = json.loads(
        cli("evaluate", trained_folder, data, "--json", "--predictions", output).out
    )
    references = [
        m["content"] for chat in chats for m in chat["messages"] if m["role"] == "assistant"
    ]
    assert [line["reference"] for line in lines(output.read_text(encoding="utf-8"))] == references
    assert result["bleu"] > result["baseline"]["bleu"] > 10
    if YARDSTICK.exists():
        scorer = json.loads(subprocess.check_output([sys.executable, YARDSTICK, output]))
        assert scorer.items() <= result.items()


def test_evaluating_on_training_data_gives_no_example_its_own_reply(cli, tmp_path):
    chats = [[user(f"ask{n} please"), assistant(f"answer{n}")] for n in range(6)]
    data = write_jsonl(tmp_path / "a.jsonl", chats)
    cli("train", data, "--output", tmp_path / "model", "--max-steps", 1, "--no-privacy")
    table = cli("evaluate", tmp_path / "model", data).out
    assert "Nearest past reply 0.00 0.00 0.00" in " ".join(table.split())
    assert "100.0% of these examples also occur in the training data" in table


def test_mistakes_get_one_clear_message(refusal, tmp_path, chats_file, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("empty.jsonl").touch()
    Path("bert").mkdir()
    Path("bert/config.json").write_text('{"model_type": "bert"}')
    write_jsonl(Path("monologue.jsonl"), [[assistant("Anyone?")]])
    write_jsonl(Path("court.jsonl"), [[user("Yes."), {"role": "judge", "content": "Go on."}]])
    expected = {
        "train data/missing.csv --output m": "data/missing.csv: no such file",
        "train empty.jsonl --output m": "empty.jsonl: it is empty",
        "train monologue.jsonl --output m": "No examples",
        "train chats.jsonl --output m --reply-role clerk": "'clerk' never speaks",
        "train chats.jsonl --output m --max-minutes 0": "--max-minutes",
        "train chats.jsonl --output empty.jsonl": "is a file",
        "train chats.jsonl --output m --validation court.jsonl": "never speaks in the validation",
        "reply . hi": "not a model folder",
        "reply nowhere hi": "no such folder",
        "reply bert hi": "type 'bert'",
        "evaluate m chats.jsonl --predictions chats.jsonl": "would be overwritten",
    }
    for command, message in expected.items():
        printed = refusal(*command.split())
        assert message in printed and "\n" not in printed
    assert not Path("m").exists()


@pytest.mark.parametrize("command", [["--help"], ["train", "--help"], ["convert", "chats.csv"]])
def test_light_commands_import_no_heavy_library(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "chats.csv").write_text("speaker,text\ncustomer,Hi\nagent,Hello\n")
    log = python("-m", "hf_dialog_copy", *command, PYTHONPROFILEIMPORTTIME="1").stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "argparse" in imported
    assert not imported & {"torch", "transformers", "datasets", "scipy"}


def test_the_flags_list_every_choice():
    assert set(flags.PAPERS) == set(PAPERS)
    assert set(flags.PRESETS) == {preset for _, preset in PRESETS}
    assert set(flags.RETRIEVERS) == set(RETRIEVERS)
