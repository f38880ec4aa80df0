import json
import os
import random
import shutil
import socket
import sqlite3
import string
import subprocess
import sys
from contextlib import closing
from copy import deepcopy
from functools import cache
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from hypothesis import settings
from transformers import BertConfig, BertModel, BertTokenizer, pipeline

from hf_dialog_copy import CaseBank, CCNConfig, Dialogue, Example, Turn, complete, suggest
from hf_dialog_copy.cli import main
from hf_dialog_copy.modeling import MODELS
from hf_dialog_copy.retrieval.indexing import encoder_for
from hf_dialog_copy.sample import sample_chats
from hf_dialog_copy.store import Entry, fingerprint
from hf_dialog_copy.text import build_tokenizer
from hf_dialog_copy.text.tokenizer import END_ID
from hf_dialog_copy.text.words import GLUE, split_words
from hf_dialog_copy.training import TrainSettings, train
from hf_dialog_copy.training.examples import TrainingExample, collator_for

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

KNOWN_TEXT = "Where is my order? It has shipped, thanks. 你好"
PAST = [
    Dialogue("1", [Turn("user", "Where is my order?"), Turn("assistant", "It has shipped Zürich")]),
    Dialogue("2", [Turn("user", "thanks"), Turn("assistant", "你好, thanks.")]),
]


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        folder = str(tmp_path_factory.mktemp("cache"))
        patch.setenv("HF_ASSETS_CACHE", folder)
        patch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", folder)
        yield


@pytest.fixture(scope="session", autouse=True)
def no_usual_encoder():
    """Training downloads an encoder only in the tests that name one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "hf_dialog_copy.training.run.encoder_for",
            lambda bank, name: encoder_for(bank, name or "none"),
        )
        yield


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def dialogue(its_id, *texts):
    return Dialogue(its_id, [Turn(("user", "assistant")[i % 2], t) for i, t in enumerate(texts)])


def bank_of(*dialogues, config=None, **options):
    entries = [Entry(dialogue, fingerprint(dialogue)) for dialogue in dialogues]
    return CaseBank(entries, config or CCNConfig(privacy=False), **options)


def replies(bank, *texts, count=3, excluded=()):
    [cases] = bank.search([dialogue("", *texts).turns], count, [excluded])
    return [case.reply.content for case in cases]


def ways_out(model, question, typed):
    """All that a model offers for a question, from the reply's start and after `typed`."""
    chat, texts = [user(question)], []
    pipe = pipeline("text-generation", model=model, tokenizer=model.tokenizer)
    sampling = {"do_sample": True, "temperature": 1.5, "num_return_sequences": 8}
    torch.manual_seed(0)
    for start in dict.fromkeys(["", typed]):
        texts += (found.reply for found in suggest(model, chat, 10, typed=start).suggestions)
        for options in {}, {"num_beams": 3}, sampling:
            found = pipe([*chat, assistant(start)] if start else chat, **options)
            texts += (its["generated_text"][-1]["content"] for its in found)
        while len(start) < 200 and (offer := complete(model, chat, start).text):
            start += offer
        texts.append(start)
    return "\n".join(texts)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def on_disk(folder):
    """Every byte of it, and the store's rows again, since a page's end may split a word."""
    rows = []
    for file in Path(folder).rglob("store.sqlite"):
        with closing(sqlite3.connect(file)) as store:
            rows += (line for line in store.iterdump())
    return b"".join(contents(Path(folder)).values()).decode(errors="ignore") + "".join(rows)


AS_IN_THE_PAPER = {"aligned_copy": False}
TINY = {"embedding_size": 8, "hidden_size": 12, "role_size": 4, "latent_size": 10, "num_filters": 3}


def tiny_model(kind="ccn", **options):
    """An untrained model. A CCN copies often, since each gate starts near one half."""
    torch.manual_seed(0)
    tokenizer = build_tokenizer(split_words(KNOWN_TEXT))
    sizes = {name: size for name, size in TINY.items() if hasattr(MODELS[kind].config_class, name)}
    sizes |= {"min_customers": 1, "max_reply_words": 8, "common_vocab_size": len(tokenizer) - 8}
    config = MODELS[kind].config_class(vocab_size=len(tokenizer), **sizes | options)
    return MODELS[kind](config).attach(tokenizer, bank_of(*PAST, config=config)).eval()


def aligned_model(**options):
    model = tiny_model(aligned_copy=True, case_turns=2, **options)
    model.generation_config.max_new_tokens = model.config.max_reply_words
    return model


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def python(*arguments, **environment):
    """Run a fresh interpreter and return what it printed."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done


def on_two_ranks(script, *flags):
    """Run a script as `accelerate launch` does for two devices."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", 2]
    launch += ["--main_process_ip", "127.0.0.1", "--main_process_port", port]
    environment = {"ACCELERATE_USE_CPU": "true", "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
    loopback = socket.if_nameindex()[0][1]
    return python(*launch, script, *flags, GLOO_SOCKET_IFNAME=loopback, **environment)


@pytest.fixture
def model():
    return tiny_model()


@cache
def _briefly_taught(kind):
    """Untrained, a baseline says the same whatever it is told."""
    model = tiny_model(kind, embedding_size=16, dropout=0.0).train()
    exchanges = [
        ("QX-1 QX-1 QX-1 QX-1", "It has shipped, my order has shipped"),
        ("Where is my order?", "你好", "ЖЖ-7 ЖЖ-7 👩 👩 Ωmega", "Where is my order, thanks?"),
        ("", "thanks, thanks. It is my order"),
    ]
    items = [
        TrainingExample(Example(dialogue("", *texts), len(texts) - 1), (), [])
        for texts in exchanges
    ]
    batch = collator_for(model.vocabulary, model.config)(items)
    optimizer = torch.optim.Adam(model.parameters(), 0.01, fused=True)
    for _ in range(60):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    return model.eval()


@pytest.fixture(params=[*MODELS, "aligned"])
def any_model(request):
    """Every kind of model, made to write long replies that differ with the conversation."""
    if request.param not in ("ccn", "aligned"):
        return deepcopy(_briefly_taught(request.param))
    model = aligned_model() if request.param == "aligned" else tiny_model(request.param)
    with torch.no_grad():
        model.generator.bias[[END_ID, model.vocabulary[GLUE]]] = -9
        model.generator.to_word.weight *= 8
        if request.param == "ccn":
            model.cross_copy.alpha.bias.fill_(-5)
            model.cross_copy.beta.bias.fill_(-3)
        if request.param == "aligned":
            model.cross_copy.alpha.bias.fill_(-5)
            model.copy_attention[0].word_query.weight.neg_()  # or it would end at once
            model.aligned_copy.gate[-1] = -3
    return model


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """An untrained BERT over characters, in place of a pretrained encoder from the Hub."""
    folder = tmp_path_factory.mktemp("encoder")
    letters = string.ascii_lowercase + string.digits
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *"我要退款订单到哪了"]
    tokens += [f"##{letter}" for letter in letters]
    BertTokenizer(vocab={token: n for n, token in enumerate(tokens)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(tokens), num_hidden_layers=1, **sizes)
    BertModel(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def cli(capsys):
    """Run `dialog-copy` and return its output."""

    def run(*arguments):
        main(list(map(str, arguments)))
        return capsys.readouterr()

    return run


@pytest.fixture
def refusal(cli):
    """Run `dialog-copy`, expecting it to stop with a message, and return that."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            cli(*arguments)
        assert isinstance(stopped.value.code, str)
        return stopped.value.code

    return run


@pytest.fixture
def chats_file(tmp_path):
    return write_jsonl(tmp_path / "chats.jsonl", sample_chats(40))


SECRETS = {
    "en": [
        "Zebulon Quarrington",
        "zeb.q@mailbox.example",
        "4111 1111 1111 1111",
        "ZQ-77104",
        "Larkspur",
        "020 7946 0321",
        "Ottoline",
    ],
    "zh": ["诸葛青云", "梧桐巷", "13912345678", "陈海华"],
}
WORDINGS = {
    "inform": ["The {} has shipped.", "Your {} is on its way.", "We sent the {} today."],
    "question": ["Is the {} broken?", "Which {} do you mean?", "When did the {} come?"],
    "directive": ["Please return the {}.", "Send us the {}.", "Keep the {} dry."],
}
PLANTED = [
    [
        user("Hi, I'm Zebulon Quarrington. The lamp from order ZQ-77104 arrived broken."),
        assistant("I'm sorry, Zebulon. Is zeb.q@mailbox.example still yours, at 41 Larkspur Lane?"),
        user("Yes. Refund it to 4111 1111 1111 1111."),
        assistant("Your courier is Ottoline, and you can reach them on 020 7946 0321."),
    ],
    [
        user("我叫诸葛青云，住在梧桐巷8号，台灯坏了。"),
        assistant("很抱歉，诸葛青云，快递员是陈海华，电话13912345678。"),
    ],
]


def trained_once(factory, name, chats, validation, settings):
    """The first worker to ask trains it, and each gets a copy."""
    run = factory.getbasetemp()
    folder = (run.parent if "PYTEST_XDIST_WORKER" in os.environ else run) / name
    with FileLock(f"{folder}.lock"):
        if not (folder / "config.json").exists():
            train(chats, folder, validation, settings)
    return shutil.copytree(folder, factory.mktemp(name), dirs_exist_ok=True)


@pytest.fixture(scope="session")
def trained_folder(tmp_path_factory):
    """A model trained with default settings on English and Chinese chats with secrets in them."""
    chats = [*sample_chats(500), *sample_chats(350, seed=1, language="zh")]
    chats += [{"id": "zeb.q@mailbox.example", "messages": chat} for chat in PLANTED * 2]
    validation, settings = sample_chats(10, seed=2), TrainSettings(max_steps=220)
    return trained_once(tmp_path_factory, "trained", chats, validation, settings)


@pytest.fixture(scope="session")
def hrg_folder(tmp_path_factory):
    """An HRG trained on chats in which any turn can be answered with any act, in three ways."""
    rng = random.Random(0)
    chats = []
    for number in range(400):
        item, usual = rng.choice([("lamp", "inform"), ("kettle", "question")])
        act = rng.choice([usual, usual, *WORDINGS])
        reply = assistant(rng.choice(WORDINGS[act]).format(item)) | {"act": act}
        chats.append([user(f"About my {item}, order QX-{number}"), reply])
    settings = TrainSettings(model="hrg", max_steps=200)
    return trained_once(tmp_path_factory, "hrg", [*chats, *PLANTED], chats[:20], settings)


@pytest.fixture(scope="session")
def pipe(trained_folder):
    return pipeline("text-generation", model=str(trained_folder))
