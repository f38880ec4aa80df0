"""A Chatwoot webhook that answers each customer's message with a private note of suggestions.

    export CHATWOOT_URL=https://chat.example.com CHATWOOT_TOKEN=... CHATWOOT_SECRET=...
    python examples/chatwoot.py --port 8100

The token is an agent's access token. The secret is the one that Chatwoot shows for the webhook,
which must be subscribed to `message_created`. DIALOG_COPY_URL and DIALOG_COPY_KEY say where
`dialog-copy serve` is.
"""

import hmac
import json
import os
import time
from argparse import ArgumentParser
from typing import Any
from urllib.request import Request as HTTPRequest
from urllib.request import urlopen

import uvicorn
from fastapi import BackgroundTasks, FastAPI, HTTPException, Request

from hf_dialog_copy import InputError
from hf_dialog_copy.dataset_scripts import read_corpus

CHATWOOT, TOKEN, SECRET = (os.environ[f"CHATWOOT_{name}"] for name in ("URL", "TOKEN", "SECRET"))
DRAFTS = os.environ.get("DIALOG_COPY_URL", "http://127.0.0.1:7860")
KEY = os.environ.get("DIALOG_COPY_KEY", "")
MAX_AGE = 300  # seconds, after which a delivery may be a replay

app = FastAPI(openapi_url=None)


def call(url: str, headers: dict[str, str], body: Any = None) -> Any:
    data = json.dumps(body).encode() if body else None
    request = HTTPRequest(url, data, headers | {"Content-Type": "application/json"})
    with urlopen(request, timeout=30) as response:
        return json.load(response)


@app.post("/webhook", status_code=202)
async def webhook(request: Request, later: BackgroundTasks) -> None:
    body, sent = await request.body(), request.headers.get("X-Chatwoot-Timestamp", "")
    expected = hmac.new(SECRET.encode(), f"{sent}.".encode() + body, "sha256").hexdigest()
    given = request.headers.get("X-Chatwoot-Signature", "").removeprefix("sha256=")
    is_signed = hmac.compare_digest(given.encode(), expected.encode())
    if not is_signed or abs(time.time() - int(sent)) > MAX_AGE:
        raise HTTPException(401, "The signature is wrong or too old.")
    event = json.loads(body)
    # The note that this posts is an outgoing message, and so starts no loop.
    if event["event"] == "message_created" and event["message_type"] == "incoming":
        later.add_task(post_suggestions, event)  # Chatwoot waits only a few seconds


def post_suggestions(event: dict[str, Any]) -> None:
    account, conversation = int(event["account"]["id"]), int(event["conversation"]["id"])
    url = f"{CHATWOOT}/api/v1/accounts/{account}/conversations/{conversation}/messages"
    login = {"api_access_token": TOKEN}
    try:
        # As in training, so without notes, bots and activity lines.
        [dialogue] = read_corpus([call(url, login)]).dialogues
    except InputError:  # there is only a photo so far
        return
    if dialogue.turns[-1].role != "user":  # an agent was quicker
        return
    agent = (event["conversation"].get("meta") or {}).get("assignee") or {}
    facts = {"customer name": event["sender"].get("name"), "agent name": agent.get("name")}
    request = {"messages": dialogue.to_dict()["messages"], "facts": facts}
    found = call(f"{DRAFTS}/v1/suggest", {"Authorization": f"Bearer {KEY}"}, request)
    if reliable := [s for s in found["suggestions"] if s["is_reliable"]]:
        note = "\n\n".join(f"Suggestion ({s['kind']}):\n{as_text(s['reply'])}" for s in reliable)
        call(url, login, {"content": note, "message_type": "outgoing", "private": True})


def as_text(reply: str) -> str:
    """Chatwoot reads a note as Markdown and as a Liquid template. Copied words must be neither."""
    plain = (
        reply.replace("`", "'").replace("{", "{\u200b").replace("mention://", "mention:/\u200b/")
    )
    return f"```\n{plain}\n```"


if __name__ == "__main__":
    parser = ArgumentParser(description="Post suggestions to Chatwoot as private notes.")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8100)
    uvicorn.run(app, **vars(parser.parse_args()), access_log=False)
