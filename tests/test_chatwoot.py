"""examples/chatwoot.py between a real server and a stand-in with Chatwoot's documented API."""

import hmac
import json
import os
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from servers import ask, serving, until

CUSTOMER = {"id": 41, "name": "Odile Farrant", "type": "contact"}
MESSAGES = [
    {"message_type": 0, "content": "Where is order QX-48213?", "sender": CUSTOMER},
    {"message_type": 2, "content": "Assigned to Kit"},
    {"message_type": 1, "content": "Is it ZZ-11111?", "private": True, "sender": {"type": "user"}},
]


class Chatwoot(BaseHTTPRequestHandler):
    def answer(self, body):
        is_known = self.path == "/api/v1/accounts/3/conversations/8/messages"
        self.send_response(
            401 if self.headers["api_access_token"] != "t" else 200 if is_known else 404
        )
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        payload = [m | {"id": n, "conversation_id": 8} for n, m in enumerate(MESSAGES, 1)]
        self.answer({"meta": {"contact": CUSTOMER}, "payload": payload})

    def do_POST(self):
        note = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.notes.append((self.path, self.headers["api_access_token"], note))
        self.answer(note)


def deliver(url, message_type, secret=b"s", age=0):
    event = {"event": "message_created", "message_type": message_type, "sender": CUSTOMER}
    body = json.dumps(event | {"account": {"id": 3}, "conversation": {"id": 8}}).encode()
    sent = str(int(time.time()) - age)
    signature = hmac.new(secret, f"{sent}.".encode() + body, "sha256").hexdigest()
    headers = {"X-Chatwoot-Timestamp": sent, "X-Chatwoot-Signature": f"sha256={signature}"}
    return ask(f"{url}/webhook", body, **headers)[0]


def test_a_customers_message_gets_one_private_note(trained_folder):
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Chatwoot) as chatwoot,
        serving("hf_dialog_copy", "serve", trained_folder, "--key", "k") as drafts,
    ):
        chatwoot.notes = []
        Thread(target=chatwoot.serve_forever, daemon=True).start()
        settings = {
            "CHATWOOT_URL": f"http://127.0.0.1:{chatwoot.server_port}",
            "CHATWOOT_TOKEN": "t",
            "CHATWOOT_SECRET": "s",
            "DIALOG_COPY_URL": drafts,
            "DIALOG_COPY_KEY": "k",
        }
        examples = Path(__file__).parents[1] / "examples"
        with serving("chatwoot", env=os.environ | settings, cwd=examples) as url:
            assert deliver(url, "incoming", secret=b"x") == deliver(url, "incoming", age=999) == 401
            assert deliver(url, "outgoing") == deliver(url, "incoming") == 202
            until(lambda: chatwoot.notes)
        chatwoot.shutdown()
    [(path, token, note)] = chatwoot.notes
    assert (path, token) == ("/api/v1/accounts/3/conversations/8/messages", "t")
    assert note["private"] is True and note["message_type"] == "outgoing"
    assert "QX-48213" in note["content"] and "ZZ-11111" not in note["content"]
