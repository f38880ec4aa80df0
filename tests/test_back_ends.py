"""What is particular to one search back end, or to choosing among its matches."""

import json
import os
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import AS_IN_THE_PAPER, bank_of, contents, dialogue, replies, tiny_model

from hf_dialog_copy import Dialogue, InputError
from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.retrieval import RETRIEVERS, dense, texts
from hf_dialog_copy.sample import sample_chats
from hf_dialog_copy.training import TrainSettings, prepare

SERVERS = ["elasticsearch", "opensearch"]
LAMP = dialogue("a", "lamp", "A")
FOUND = {"timed_out": False, "_shards": {"failed": 0}, "hits": {"hits": [{"_id": "0"}]}}


def test_a_word_counts_most_in_the_turn_where_it_was_said():
    bank = bank_of(
        dialogue("a", "hi", "refund", "lamp", "A"), dialogue("b", "hi", "lamp", "refund", "B")
    )
    assert replies(bank, "hello", "lamp", "REFUND", count=1) == ["B"]


def test_earlier_turns_give_the_topic():
    bank = bank_of(*(dialogue(x, x, "sure?", "yes", f"{x} booked") for x in ("bus", "train")))
    assert replies(bank, "a train", "when?", "now", "sure?", "yes", count=1) == ["train booked"]


def test_cases_are_varied_and_not_near_twins():
    answers = ["It has shipped."] * 3 + ["What is your number?"] * 2 + ["Sorry."] + ["Ask Bo."] * 2
    bank = bank_of(*(dialogue(str(n), "lamp", answer) for n, answer in enumerate(answers)))
    assert replies(bank, "lamp") == ["It has shipped.", "What is your number?", "Ask Bo."]


@pytest.mark.parametrize("cases_searched", [100_000, 60])
def test_no_example_gets_a_case_from_its_own_dialogue_or_a_copy(monkeypatch, cases_searched):
    monkeypatch.setattr("hf_dialog_copy.training.similar_cases._MAX_CASES_SEARCHED", cases_searched)
    monkeypatch.setattr("hf_dialog_copy.training.similar_cases.cached", lambda _, work: work())
    originals = read_corpus(sample_chats(30)).dialogues
    copies = [d._replace(id=f"{d.id}/copy") for d in originals]
    starts = [Dialogue(f"{d.id}/start", d.turns[:4]) for d in originals]
    data = prepare.prepare(
        originals + copies + starts,
        None,
        "assistant",
        TrainSettings(privacy=False, config=AS_IN_THE_PAPER),
    )

    def source(example):
        return example.dialogue.id.split("/")[0]

    assert len(data.train) + len(data.validation) == 30 * (3 + 3 + 2)
    assert sum(len(training_example.cases) for training_example in data.train) > 2 * len(data.train)
    for training_example in data.train:
        assert source(training_example.example) not in map(source, training_example.cases)
    held_out = {source(training_example.example) for training_example in data.validation}
    assert held_out and held_out.isdisjoint(map(source, data.bank.cases))


def test_a_large_dense_bank_is_approximate_and_its_minus_ones_are_no_cases(
    monkeypatch, tiny_encoder
):
    monkeypatch.setattr(dense, "_MAX_EXACT", 10)
    monkeypatch.setattr(dense, "_PROBES", 1)
    past = [dialogue(str(n), f"order {n}", str(n)) for n in range(100)]
    bank = bank_of(*past, index=lambda contexts: dense.FaissRetriever.build(contexts, tiny_encoder))
    for its_bank in (bank, bank.edited(dropped={0, 1})):
        [found] = its_bank.matches([past[42].turns[:1]], 90)
        assert found[0].reply.content == "42"
        assert len({case.dialogue.id for case in found}) == len(found) < 90


@pytest.mark.parametrize(("language", "english"), [("en", True), ("zh", False)])
def test_other_languages_are_told_from_english(language, english):
    dialogues = read_corpus(sample_chats(20, language=language)).dialogues
    assert texts.looks_english([d.turns for d in dialogues]) == english


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("faiss", "faiss", "faiss-cpu"),
        ("elasticsearch", "elasticsearch", "elasticsearch"),
        ("opensearch", "opensearchpy", "opensearch"),
    ],
)
def test_a_missing_extra_names_its_command(monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf'pip install "\.\[{extra}\]"'):
        RETRIEVERS[name].build([])


class StandIn(BaseHTTPRequestHandler):
    """Answers the real clients as a server would, with failures that a real one seldom shows."""

    def respond(self):
        server, action = self.server, self.path.split("?")[0].split("/")[-1]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.requests.append((action, self.headers.get("Authorization"), body))
        status = server.statuses.pop(0) if server.statuses else 200
        filled = any(request[0] == "_bulk" for request in server.requests)
        busy = server.busy_items.pop(action, None)
        answer = {
            "_count": {"count": int(filled)},
            "_bulk": {"items": [{"create": busy or server.created}]},
            "_msearch": {"responses": [busy or server.found]},
        }.get(action, {})
        self.send_response(status)
        self.send_header("X-Elastic-Product", "Elasticsearch")
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode() * (self.command != "HEAD"))

    do_GET = do_POST = do_PUT = do_HEAD = do_DELETE = respond

    def log_message(self, *_):
        pass


@pytest.fixture
def stand_in(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.requests, server.statuses, server.busy_items = [], [], {}
        server.created, server.found = {"status": 201}, FOUND
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        settings = {"URL": f"http://127.0.0.1:{server.server_port}", "USERNAME": "ann"}
        for name in SERVERS:
            for key, value in (settings | {"PASSWORD": "hunter2", "API_KEY": ""}).items():
                monkeypatch.setenv(f"DIALOG_COPY_{name.upper()}_{key}", value)
        yield server
        server.shutdown()


def test_both_clients_send_the_same_bodies_with_the_login(stand_in):
    sent = []
    for name in SERVERS:
        stand_in.requests, stand_in.statuses = [], [404]
        assert replies(bank_of(LAMP, index=RETRIEVERS[name].build), "lamp 灯") == ["A"]
        assert {login for _, login, _ in stand_in.requests} == {"Basic YW5uOmh1bnRlcjI="}
        sent.append(
            [(a, [*map(json.loads, body.splitlines())]) for a, _, body in stand_in.requests]
        )
    assert sent[0] == sent[1] and "number_of_shards" not in str(sent)


@pytest.mark.parametrize("name", SERVERS)
def test_a_busy_server_is_tried_again_after_longer_and_longer(stand_in, name, monkeypatch):
    waits, busy = [], {"status": 429, "error": {"reason": "queue is full"}}
    monkeypatch.setattr("time.sleep", waits.append)
    stand_in.busy_items = {"_bulk": busy, "_msearch": busy}
    bank = bank_of(LAMP, index=RETRIEVERS[name].build)
    assert replies(bank, "lamp") == ["A"] and len(waits) == 2

    stand_in.statuses, waits[:] = [429, 503, 429, 429], []
    assert replies(bank, "lamp") == ["A"]
    assert waits == sorted(waits) and len(waits) == 4 and sum(waits) > 1
    stand_in.statuses = [429] * 8
    with pytest.raises(ConnectionError, match="429"):
        replies(bank, "lamp")


@pytest.mark.parametrize("name", SERVERS)
def test_a_login_together_with_a_key_is_refused(stand_in, name, monkeypatch):
    monkeypatch.setenv(f"DIALOG_COPY_{name.upper()}_API_KEY", "key")
    with pytest.raises(InputError, match="not both"):
        RETRIEVERS[name].connect()


@pytest.mark.parametrize("name", SERVERS)
@pytest.mark.parametrize(
    "failure", [{"timed_out": True}, {"_shards": {"failed": 1}}, {"error": {"reason": "no index"}}]
)
def test_a_partial_failure_is_an_error(stand_in, name, failure):
    bank = bank_of(LAMP, index=RETRIEVERS[name].build)
    stand_in.found = FOUND | failure
    with pytest.raises(ConnectionError, match=r"partial results|no index"):
        replies(bank, "lamp")
    stand_in.requests, stand_in.created = [], {"status": 400, "error": "bad mapping"}
    with pytest.raises(ConnectionError, match="bad mapping"):
        bank_of(LAMP, index=RETRIEVERS[name].build)


@pytest.mark.parametrize("name", SERVERS)
def test_a_folder_names_no_server_and_never_replies_without_one(
    stand_in, name, cli, refusal, tmp_path, monkeypatch
):
    variable = f"DIALOG_COPY_{name.upper()}_URL"
    model = tiny_model()
    model.case_bank = bank_of(LAMP, index=RETRIEVERS[name].build)
    model.save_pretrained(tmp_path)
    saved = b"".join(contents(tmp_path).values())
    assert not any(word in saved for word in (b"hunter2", b"127.0.0.1"))

    monkeypatch.setenv(f"{name.upper()}_URL", os.environ[variable])
    monkeypatch.delenv(variable)
    stand_in.requests = []
    assert variable in refusal("reply", tmp_path, "lamp")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv(variable, f"http://bo:hunter2@127.0.0.1:{unused.getsockname()[1]}")
        message = refusal("reply", tmp_path, "lamp")
        assert f"The {name} server failed" in message and "hunter2" not in message
        cli("cases", "index", tmp_path, "--retriever", "bm25")
    assert "assistant: A" in cli("cases", "search", tmp_path, "lamp").out
    assert not stand_in.requests
