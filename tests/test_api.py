"""`dialog-copy serve`, as a real server on loopback."""

import json
import os
import resource
import shutil
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest
from conftest import assistant, contents, on_disk, tiny_model, user
from openai import OpenAI
from servers import ask, serving, until

from hf_dialog_copy import complete, suggest
from hf_dialog_copy.modeling.saving.commits import writing

CHAT = [user("Where is order QX-48213?")]
NEW = [user("Hi, I'm Zebulon Quarrington. Do you repair antique gramophones?")]
SENT = "Yes, Zebulon, our workshop repairs gramophones. We will ring you on 020 7946 0321."
KEPT = "Yes, {}, our workshop repairs gramophones. We will ring you on [phone]."


@pytest.fixture(scope="module")
def folder(trained_folder, tmp_path_factory):
    return shutil.copytree(trained_folder, tmp_path_factory.mktemp("served") / "model")


@pytest.fixture(scope="module")
def url(folder):
    with serving("hf_dialog_copy", "serve", folder) as address:
        yield address


def replies(url, chat, headers=None, **fields):
    status, found = ask(f"{url}/v1/suggest", {"messages": chat} | fields, **headers or {})
    assert status == 200, found
    return [suggestion["reply"] for suggestion in found["suggestions"]]


def test_it_answers_as_the_library_does(url, pipe):
    expected = asdict(suggest(pipe.model, CHAT, 2))
    _, plain = ask(f"{url}/v1/suggest", {"messages": CHAT, "count": 2})
    _, full = ask(f"{url}/v1/suggest", {"messages": CHAT, "count": 2, "sources": True})
    for found, wanted in zip(plain["suggestions"], expected["suggestions"], strict=True):
        assert found == {key: wanted[key] for key in found}
        assert (
            found.keys() >= {"reply", "confidence", "is_reliable", "kind"} and "words" not in found
        )
    assert full["cases"] == expected["cases"]
    assert [w["place"] for w in full["suggestions"][0]["words"]] == [
        w["place"] for w in expected["suggestions"][0]["words"]
    ]
    assert all(reply.startswith("I checked") for reply in replies(url, CHAT, typed="I checked"))
    for typed in ("Order Q", "Order QX-48213 has "):
        _, found = ask(f"{url}/v1/complete", {"messages": CHAT, "typed": typed})
        assert found["text"] == complete(pipe.model, CHAT, typed).text != ""


def test_openais_client_gets_true_reasons(url):
    client = OpenAI(base_url=f"{url}/v1", api_key="unused", max_retries=0)
    [model] = client.models.list()

    def choices(**options):
        create = client.chat.completions.create
        whole = create(model=model.id, messages=CHAT, **options).choices
        deltas = [
            chunk.choices[0] for chunk in create(model="x", messages=CHAT, stream=True, **options)
        ]
        for choice in whole:
            its = [delta for delta in deltas if delta.index == choice.index]
            assert "".join(d.delta.content or "" for d in its) == choice.message.content
            assert its[-1].finish_reason == choice.finish_reason
        return [(choice.message.content, choice.finish_reason) for choice in whole]

    first, second, *_ = replies(url, CHAT, count=2) * 2  # if only one differs, it comes twice
    assert choices(n=2) == [(first, "stop"), (second, "stop")]
    assert choices(stop=["48213"]) == [(first[: first.index("48213")], "stop")]
    assert choices(max_tokens=1) == [(first.split()[0], "length")]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"messages": []}, 422, "messages"),
        ({"messages": CHAT, "count": 11}, 422, "count"),
        ({"messages": CHAT, "act": "sing"}, 422, "Unknown dialogue act"),
        ({"messages": [{"role": "\ud800", "content": "Hi"}]}, 422, "role"),
        ({"messages": [user("a" * 100_001)]}, 422, "100000 characters"),
        ({"messages": [user("a" * 90_000)] * 50}, 413, "1,000,000 bytes"),
        (b"{nonsense", 422, "JSON"),
        (b"[" * 200_000, 400, "body"),
    ],
    ids=range(8),
)
def test_a_bad_request_is_told_why(url, body, status, cause):
    found, answer = ask(f"{url}/v1/suggest", body)
    assert found == status and cause in answer["error"]["message"]
    assert len(answer["detail"]) < 500


def test_health_metrics_and_the_openapi_page(url):
    replies(url, CHAT)
    assert ask(f"{url}/health") == (200, {"status": "ok"})
    assert (
        'dialog_copy_requests_total{route="/v1/suggest",status="200"}' in ask(f"{url}/metrics")[1]
    )
    assert "/v1/feedback" in ask(f"{url}/openapi.json")[1]["paths"]
    assert ask(f"{url}/docs")[0] == 200


def test_overload_is_refused_while_keystrokes_go_on(url):
    typing = {"messages": CHAT, "typed": "Order Q"}
    ask(f"{url}/v1/complete", typing)
    bodies = [{"messages": [user(f"Where is lamp {n}? " * 50)], "count": 10} for n in range(90)]
    with ThreadPoolExecutor(len(bodies)) as pool:
        drafts = [pool.submit(ask, f"{url}/v1/suggest", body) for body in bodies]
        until(lambda: any(draft.done() and draft.result()[0] == 429 for draft in drafts))
        assert ask(f"{url}/v1/complete", typing)[0] == 200
        assert not all(draft.done() for draft in drafts)
    assert {draft.result()[0] for draft in drafts} == {200, 429}


def test_other_sites_cannot_use_a_server_without_a_key(url):
    assert ask(f"{url}/v1/info", Host="rebound.example")[0] == 403
    assert (
        ask(f"{url}/v1/suggest", {"messages": CHAT}, **{"Sec-Fetch-Site": "cross-site"})[0] == 403
    )


def test_approved_answers_are_edited_unless_that_conflicts(url, folder):
    chat, answer = [user("Do you sell vouchers?")], {"text": "Yes, {{customer name}}."}
    assert (
        ask(f"{url}/v1/answers", answer | {"questions": ["Do you sell vouchers?", "x y z"]})[0]
        == 204
    )
    assert replies(url, chat, facts={"customer name": "Ada"})[0] == "Yes, Ada."
    [saved] = ask(f"{url}/v1/answers")[1]
    changed = saved | {"questions": ["Do you sell vouchers?"]}
    with writing(folder):  # as during training
        assert ask(f"{url}/v1/answers", changed)[0] == 204
    [now] = ask(f"{url}/v1/answers")[1]
    assert now == changed | {"version": now["version"]}
    for rival in saved | {"text": "No."}, {"text": "No.", "questions": changed["questions"]}:
        status, refusal = ask(f"{url}/v1/answers", rival)
        assert status == 409 and saved["id"] in refusal["detail"]
    address = f"{url}/v1/answers?id={saved['id']}"
    assert ask(f"{address}&version={saved['version']}", method="DELETE")[0] == 409
    assert ask(address, method="DELETE")[0] == 204
    assert "Yes, Ada." not in replies(url, chat, facts={"customer name": "Ada"})


def test_a_sent_reply_is_private_durable_and_offered_by_every_worker(trained_folder, tmp_path, cli):
    folder = shutil.copytree(trained_folder, tmp_path / "model")
    key, environment = {"Authorization": "Bearer k3y"}, os.environ | {"DIALOG_COPY_KEY": "k3y"}
    asking = [user("Hi, I'm Ada. Do you repair antique gramophones?")]
    with (
        serving("hf_dialog_copy", "serve", folder, "--workers", 2, env=environment) as shared,
        serving("hf_dialog_copy", "serve", folder) as killed,
    ):
        basic = {"Authorization": f"Basic {b64encode(b'me:k3y').decode()}"}
        paths = "/", "/v1/info", "/metrics", "/openapi.json"
        assert {ask(shared + path, Authorization="Bearer no")[0] for path in paths} == {401}
        assert ask(shared, **basic)[0] == ask(f"{shared}/health")[0] == 200

        feedback = {"messages": NEW, "offered": ["What is your order number?"], "sent": SENT}
        earlier = [user("Hi, I'm Ottoline. Can you repair antique gramophones?")]
        ask(
            f"{killed}/v1/feedback",
            {
                "messages": earlier,
                "sent": KEPT.format("Ottoline"),
                "offered": [{"reply": "No.", "is_reliable": True}],
            },
        )
        assert "workshop" not in str(replies(shared, asking, key))
        with writing(folder):  # as during training
            status, recorded = ask(f"{killed}/v1/feedback", feedback)
        assert (status, recorded["outcome"]) == (200, "ignored")
        killed.process.kill()
        expected = {KEPT.format("Ada"), KEPT.format("[name]")}
        assert all(replies(shared, asking, key)[0] in expected for _ in range(6))
        typing = {"messages": asking, "typed": "Yes, Ada, our workshop "}
        stats = json.loads(cli("stats", folder, "--json").out)
        killed.log.seek(0)
        written = b"".join([killed.log.read(), *contents(folder).values()])

        until(lambda: "repairs" in ask(f"{shared}/v1/complete", typing, **key)[1]["text"])
        undo = f"{shared}/v1/feedback?id={recorded['id']}"
        assert [ask(u, method="DELETE", **key)[0] for u in (undo, undo, f"{undo}0")] == [
            204,
            204,
            404,
        ]
        for _ in range(6):
            assert "workshop" not in str(replies(shared, asking, key))
            assert "repairs" not in ask(f"{shared}/v1/complete", typing, **key)[1]["text"]
    assert not any(secret in written for secret in (b"Zebulon", b"Quarrington", b"7946 0321"))
    assert stats["unanswered"] == [
        {"question": "Hi, I'm [name]. Do you repair antique gramophones?", "count": 1}
    ]


def test_only_the_admin_key_opens_the_leads_routes(trained_folder, tmp_path):
    folder = shutil.copytree(trained_folder, tmp_path / "model")
    environment = os.environ | {"DIALOG_COPY_KEY": "k3y", "DIALOG_COPY_ADMIN_KEY": "b0ss"}
    agent, lead = ({"Authorization": f"Bearer {key}"} for key in ("k3y", "b0ss"))
    requests = [
        ("answers?by=Kit", {"id": "a", "text": "We close at five."}, "POST"),
        ("answers?id=a", None, "DELETE"),
        ("phrases/rules?by=Kit", {"old": "Harbour Road", "new": "Mill Road"}, "POST"),
        *((path, None, "GET") for path in ("phrases", "phrases/rules", "unshared", "stats")),
        ("phrases/rules?old=harbour+road&by=Sam", None, "DELETE"),
        ("changes", None, "GET"),
    ]
    with serving("hf_dialog_copy", "serve", folder, env=environment) as url:
        before = contents(folder)
        assert {ask(f"{url}/v1/{path}", *rest, **agent)[0] for path, *rest in requests} == {403}
        assert contents(folder) == before
        assert ask(f"{url}/v1/answers", **agent) == (200, []) and replies(url, CHAT, lead)
        answers = [ask(f"{url}/v1/{path}", *rest, **lead) for path, *rest in requests]
    assert {status for status, _ in answers} == {200, 204}
    assert [(change["by"], change["action"]) for change in answers[-1][1]] == [
        ("Sam", "restore"),
        ("Kit", "replace"),
        ("somebody at 127.0.0.1", "delete"),
        ("Kit", "approve"),
    ]
    assert "close at five" not in on_disk(folder)


def test_an_admin_key_that_agents_have_too_is_refused(refusal, trained_folder, monkeypatch):
    monkeypatch.setenv("DIALOG_COPY_ADMIN_KEY", "k3y")
    assert "must differ" in refusal("serve", trained_folder, "--key", "k3y")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_an_edit_that_a_full_disk_refused_never_takes_effect(trained_folder, tmp_path):
    folder = shutil.copytree(trained_folder, tmp_path / "model")
    refused = {"text": "We close at five.", "questions": ["When do you close?"]}
    with serving("hf_dialog_copy", "serve", folder) as url:
        usual = resource.prlimit(url.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(url.process.pid, resource.RLIMIT_FSIZE, (100, usual[1]))
        status, refusal = ask(f"{url}/v1/answers", refused)
        assert status == 503 and "MB free" in refusal["detail"]
        assert ask(f"{url}/v1/feedback", {"messages": NEW, "sent": SENT})[0] == 503
        resource.prlimit(url.process.pid, resource.RLIMIT_FSIZE, usual)
        assert ask(f"{url}/v1/answers", {"text": "We open at nine."})[0] == 204
        assert [answer["text"] for answer in ask(f"{url}/v1/answers")[1]] == ["We open at nine."]
        assert refused["text"] not in replies(url, [user("When do you close?")])
        assert "workshop" not in str(replies(url, NEW))


def test_a_retrained_folder_is_picked_up_with_no_failed_request(url, folder):
    chat = [user("Where is my order?"), assistant("One moment."), user("Where is my order?")]
    tiny_model().save_pretrained(folder)
    until(lambda: replies(url, chat) and ask(f"{url}/v1/info")[1]["acts"] == [])
    assert ask(f"{url}/v1/info")[1]["cases"] == 2


@pytest.mark.parametrize("command", ["serve", "web"])
def test_another_address_needs_a_key(refusal, trained_folder, command, monkeypatch):
    monkeypatch.delenv("DIALOG_COPY_KEY", raising=False)
    assert "needs a key" in refusal(command, trained_folder, "--host", "0.0.0.0")
