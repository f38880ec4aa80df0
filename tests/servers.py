import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile
from urllib.error import HTTPError
from urllib.request import Request, urlopen


class Address(str):
    """A server's URL, with its `port`, `process` and `log`."""


def ask(url, body=None, method=None, **headers):
    """The status and the JSON, or else the text, of the answer."""
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    request = Request(url, data, {"Content-Type": "application/json"} | headers, method=method)
    try:
        response = urlopen(request, timeout=120)
    except HTTPError as refused:
        response = refused
    with response:
        text = response.read().decode()
        is_json = text and "json" in response.headers.get("Content-Type", "")
        return response.status, json.loads(text) if is_json else text


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@contextmanager
def serving(*arguments, port=0, **options):
    """Run `python -m ... --port N` until the end of the block, and give its address."""
    with socket.create_server(("127.0.0.1", port)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", *map(str, arguments), "--port", str(port)]
    with (
        TemporaryFile() as log,
        subprocess.Popen(command, stdout=log, stderr=log, **options) as server,
    ):
        try:
            while not _is_listening(port):
                if server.poll() is not None:
                    log.seek(0)
                    raise RuntimeError(log.read().decode())
                time.sleep(0.2)
            address = Address(f"http://127.0.0.1:{port}")
            address.port, address.process, address.log = port, server, log
            yield address
        finally:
            server.terminate()


def _is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
