"""Just enough of the Hub's HTTP API, on loopback, for the real client to upload and download."""

import json
import re
from base64 import b64decode
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_of_the_stand_in"
_API = re.compile(r"/api/models/([^/]+/[^/]+)(?:/([\w-]+)/([^/]+)(?:/(.*))?)?")
_FILE = re.compile(r"/([^/]+/[^/]+)/(resolve)/([^/]+)/(.*)")


class Repository:
    def __init__(self, private):
        self.private, self.commits, self.branches = private, {}, {}
        self.commit("main", {})

    def commit(self, branch, files):
        self.branches[branch] = commit = sha1(str(len(self.commits)).encode()).hexdigest()
        self.commits[commit] = files
        return commit

    def squash(self, branch):
        self.commit(branch, self.files(branch))
        self.commits = {
            c: f if c in self.branches.values() else {} for c, f in self.commits.items()
        }

    def files(self, revision="main"):
        return self.commits[self.branches.get(revision, revision)]


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.requests = {}, 0


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        path, body = (
            urlsplit(self.path).path,
            self.rfile.read(int(self.headers["Content-Length"] or 0)),
        )
        is_owner = self.headers["Authorization"] == f"Bearer {TOKEN}"
        if path == "/api/validate-yaml":
            return self._send({})
        if self.command == "POST" and not is_owner:
            return self._fail(401, "RepoNotFound")
        if path == "/api/repos/create":
            return self._create(json.loads(body))
        if not (found := _API.fullmatch(path) or _FILE.fullmatch(path)):
            return self._fail(404, "Unknown")
        self.name, action, revision, rest = (unquote(part or "") for part in found.groups())
        self.repository = repository = self.server.repositories.get(self.name)
        if not repository or (repository.private and not is_owner):
            return self._fail(401, "RepoNotFound")
        if action == "branch":
            repository.branches.setdefault(revision, repository.branches["main"])
            return self._send({})
        if action == "super-squash":
            repository.squash(revision)
            return self._send({})
        self.commit = repository.branches.get(revision or "main", revision)
        if self.commit not in repository.commits:
            return self._fail(404, "RevisionNotFound")
        return getattr(self, f"_{action or 'revision'}")(
            repository.files(self.commit), revision, rest, body
        )

    do_HEAD = do_POST = do_GET

    def _create(self, asked):
        name = f"{asked['organization'] or 'owner'}/{asked['name']}"
        private = asked.get("private") or asked.get("visibility") == "private"
        self.server.repositories.setdefault(name, Repository(bool(private)))
        self._send({"url": f"{self.server.url}/{name}"})

    def _revision(self, files, *_):
        self._send(
            {
                "id": self.name,
                "private": self.repository.private,
                "sha": self.commit,
                "siblings": [{"rfilename": f} for f in files],
            }
        )

    def _tree(self, files, _, folder, __):
        inside = {path: data for path, data in files.items() if path.startswith(folder)}
        self._send(
            [
                {"type": "file", "path": p, "size": len(d), "oid": sha1(d).hexdigest()}
                for p, d in inside.items()
            ]
        )

    def _resolve(self, files, _, path, __):
        if path not in files:
            return self._fail(404, "EntryNotFound", {"X-Repo-Commit": self.commit})
        tags = {"ETag": f'"{sha1(files[path]).hexdigest()}"', "X-Repo-Commit": self.commit}
        return self._send(files[path], headers=tags)

    def _preupload(self, _, __, ___, body):
        modes = {"uploadMode": "regular", "shouldIgnore": False}
        self._send({"files": [{"path": f["path"], **modes} for f in json.loads(body)["files"]]})

    def _commit(self, files, branch, _, body):
        files = dict(files)
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                files[line["value"]["path"]] = b64decode(line["value"]["content"])
            elif line["key"] == "deletedFile":
                del files[line["value"]["path"]]
        commit = self.repository.commit(branch, files)
        self._send(
            {"commitUrl": f"{self.server.url}/{self.name}/commit/{commit}", "commitOid": commit}
        )

    def _fail(self, status, code, headers=None):
        self._send({"error": code}, status, {"X-Error-Code": code, **(headers or {})})

    def _send(self, content, status=200, headers=None):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def log_message(self, *_):
        pass
