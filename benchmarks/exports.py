"""Time and memory to read a Zendesk export of many tickets, as JSON Lines and as one object.

python benchmarks/exports.py
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from hf_dialog_copy.sample import sample_chats

CHATS = [chat["messages"] for chat in sample_chats(1000)]
# Most of a real export is fields that say nothing of the conversation.
FIELDS = [{"id": 360_000_000 + n, "value": "x" * 30} for n in range(25)]


def ticket(number: int) -> str:
    messages, customer = CHATS[number % len(CHATS)], 10_000 + number
    comments = [
        {
            "id": 10 * number + n,
            "author_id": customer if message["role"] == "user" else 1,
            "body": message["content"],
            "html_body": f"<div><p>{message['content']}</p></div>",
            "public": True,
            "created_at": f"2024-03-05T10:{n:02}:00Z",
        }
        for n, message in enumerate(messages)
    ]
    requester = {"id": customer, "name": "A Customer", "email": f"{customer}@example.com"}
    fields = {"id": number, "subject": "Help", "requester": requester, "custom_fields": FIELDS}
    return json.dumps(fields | {"comments": comments})


def main() -> None:
    layouts = {"lines": ("", "\n", ""), "one object": ('{"tickets": [', ",", "]}")}
    with TemporaryDirectory() as folder:
        file = Path(folder, "tickets.json")
        for name, count in (("lines", 10_000), ("lines", 100_000), ("one object", 100_000)):
            start, between, end = layouts[name]
            with file.open("w") as text:
                text.writelines((between if n else start) + ticket(n) for n in range(count))
                text.write(end)
            started = time.perf_counter()
            command = [sys.executable, "-m", "hf_dialog_copy", "convert", str(file), "--quiet"]
            _, status, used = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            assert status == 0
            print(
                f"{count:,} tickets as {name}, {file.stat().st_size / 1e6:,.0f} MB: "
                f"{time.perf_counter() - started:.1f} s, {used.ru_maxrss / 1e3:,.0f} MB of memory"
            )


if __name__ == "__main__":
    main()
