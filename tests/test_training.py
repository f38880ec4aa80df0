import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from conftest import assistant, on_two_ranks, user, write_jsonl
from safetensors.torch import load_file
from transformers import TrainerState

from hf_dialog_copy.sample import sample_chats
from hf_dialog_copy.training import TrainSettings, train
from hf_dialog_copy.training.budget import Budget
from hf_dialog_copy.training.examples import collator_for
from hf_dialog_copy.training.trainer import DialogTrainer

EXAMPLES = Path(__file__).parents[1] / "examples"


def weights(folder):
    return load_file(folder / "model.safetensors")


@pytest.mark.parametrize("language", ["en", "zh"])
def test_unseen_order_numbers_are_copied_exactly(pipe, language):
    chats, orders = [], []
    for chat in sample_chats(200, seed=99, language=language):
        for position, message in enumerate(chat["messages"]):
            order = re.search(r"(?:[Oo]rder |订单)([A-Z\d-]{7,})", message["content"])
            if order and message["role"] == "assistant":
                chats.append(chat["messages"][:position])
                orders.append(order[1])
    replies = pipe.model.reply(chats)
    assert len(orders) > 150
    assert sum(order in reply for order, reply in zip(orders, replies, strict=True)) >= 0.98 * len(
        orders
    )


@pytest.mark.parametrize(("kill", "kind"), [(signal.SIGKILL, "hrg"), (signal.SIGINT, "ccn")])
def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(
    tmp_path, chats_file, cli, refusal, kill, kind
):
    flags = ["train", chats_file, "--model", kind, "--max-steps", 16, "--output"]
    broken, checkpoints = tmp_path / "broken", tmp_path / "broken" / "checkpoints"
    command = [sys.executable, "-m", "hf_dialog_copy", *map(str, flags), broken]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        while not (checkpoints / "checkpoint-10").exists():  # so, as a rule, in mid-save
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(kill)
        assert b"Traceback" not in process.communicate()[1]

    assert "--resume" in refusal(*flags, broken)
    assert "unfinished" in refusal("reply", broken, "hi")
    assert "different seed" in refusal(*flags, broken, "--resume", "--seed", 1)
    resumed = cli(*flags, broken, "--resume").err
    assert "Step 6:" not in resumed and "Step 16:" in resumed
    cli(*flags, tmp_path / "whole")
    torch.testing.assert_close(weights(broken), weights(tmp_path / "whole"), rtol=0, atol=0)
    assert not checkpoints.exists()


@pytest.mark.parametrize("kind", ["ccn", "hrg"])
def test_two_ranks_reach_the_same_weights_and_count_each_example_once(
    tmp_path, chats_file, tiny_encoder, kind
):
    validation = write_jsonl(tmp_path / "validation.jsonl", sample_chats(45, seed=1))
    script = tmp_path / "each_rank_saves.py"
    script.write_text(f"""
import os, runpy, torch
from hf_dialog_copy.training.budget import Budget
def save(self, args, state, control, model, **kwargs):
    if hasattr(model, "case_bank"):  # and not the reranker
        torch.save(model.state_dict(), f"{tmp_path}/rank{{os.environ['RANK']}}.pt")
Budget.on_epoch_end = save  # before the best checkpoint is loaded, which would hide a difference
runpy.run_path("{EXAMPLES}/train_{kind}.py", run_name="__main__")
assert os.path.exists("{tmp_path}/model/config.json"), "a rank returned before the save"
""")
    flags = [
        chats_file,
        "--validation",
        validation,
        "--output",
        tmp_path / "model",
        "--max-steps",
        4,
    ]
    log = on_two_ranks(script, *flags, *["--reranker", tiny_encoder] * (kind == "ccn")).stderr

    first, second = (torch.load(tmp_path / f"rank{rank}.pt") for rank in range(2))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert first["generator.bias"].any()
    assert log.count("on 135 examples") == 3
    assert any(tmp_path.glob("model/cases/*/reranker")) == (kind == "ccn")
    assert weights(tmp_path / "model").keys() == first.keys()


def test_the_best_checkpoint_is_kept_and_not_the_last(tmp_path, monkeypatch):
    trainers, run = [], DialogTrainer.run
    monkeypatch.setattr(DialogTrainer, "run", lambda self: (trainers.append(self), run(self)))
    chats = [[user(f"hi {n}"), assistant("yes no" if n else "no")] for n in range(20)]
    model = train(
        chats, tmp_path, [[user("hi"), assistant("no no no yes")]], TrainSettings(max_steps=40)
    )

    [trainer] = trainers
    losses = [log["eval_loss"] for log in trainer.state.log_history if "eval_loss" in log]
    assert min(losses) < losses[-1]
    batch = collator_for(model.vocabulary, model.config)(trainer.eval_dataset)
    assert model(**batch).loss.item() == pytest.approx(min(losses), abs=1e-5)


def test_the_schedule_follows_whichever_limit_is_nearer(tmp_path, chats_file, cli):
    budget, factors = Budget(max_steps=10_000, max_minutes=1, steps_per_epoch=10), []
    for budget.progress in (0.015, 0.03, 0.515, 1):
        factors.append(budget.learning_rate_factor(step=5))
    assert factors == pytest.approx([0.5, 1, 0.5, 0])
    log = cli("train", chats_file, "--output", tmp_path / "m", "--max-minutes", 1e-6).err
    assert "Step 1:" in log and "Step 2:" not in log


def test_a_model_is_replaced_only_when_asked(tmp_path, chats_file, cli, refusal):
    folder = tmp_path / "model"
    flags = ["train", chats_file, "--output", folder, "--max-steps", 1]
    cli(*flags)
    first = weights(folder)["embedding.weight"].clone()
    (folder / "notes.txt").write_text("mine")
    assert "--overwrite" in refusal(*flags)
    assert "already finished" in cli(*flags, "--resume", "--seed", 1).err
    assert torch.equal(weights(folder)["embedding.weight"], first)
    cli(*flags, "--overwrite", "--seed", 1)
    assert not torch.equal(weights(folder)["embedding.weight"][:9], first[:9])
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--num-cases", 0],
        ["--preset", "paper", "--reranker", "none"],
        ["--model", "hrg", "--preset", "paper"],
    ],
)
def test_five_dialogues_give_a_model(tmp_path, cli, flags):
    data = write_jsonl(tmp_path / "five.jsonl", sample_chats(5))
    cli("train", data, "--output", tmp_path / "model", "--max-steps", 1, *flags)
    assert json.loads(cli("evaluate", tmp_path / "model", data, "--json").out)["replies"] == 15


def test_one_conversation_gets_a_message(tmp_path, refusal):
    data = write_jsonl(tmp_path / "one.jsonl", sample_chats(1))
    assert "only one conversation" in refusal("train", data, "--output", tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_any_number_of_roles_and_what_is_shortened_is_reported(tmp_path, caplog):
    hearing = [
        {"role": role, "content": "word " * 300} for role in ("counsel", "witness", "judge") * 5
    ]
    chats = [[{"role": "counsel", "content": f"case {n}"}, *hearing] for n in range(5)]
    model = train(chats, tmp_path, settings=TrainSettings(max_steps=1))
    assert model.config.roles == ["judge", "counsel", "witness"]
    log = caplog.text
    for line in ("20 replies learnt only up to", "4 contexts shortened", "60 turns shortened"):
        assert line in log


def test_training_winds_down_once_validation_stops_improving():
    def progress(step, losses):
        history = [{"step": 100 * n, "eval_loss": loss} for n, loss in enumerate(losses, 1)]
        budget = Budget(1000, None, 100, stops_early=True)
        return budget._by_steps(TrainerState(global_step=step, log_history=history))

    assert progress(350, [3.0, 2.5, 2.2]) == 0.35
    assert [progress(step, [3.0, 2.5, 2.49]) for step in (300, 350, 400)] == pytest.approx(
        [0.3, 0.65, 1]
    )
