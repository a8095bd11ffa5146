"""As much of the Hub's HTTP interface as the real client needs to upload and download a model."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

TOKEN = "hf_test"


def make_hub():
    """A handler class. Its `repos` map each id to `private` and `commits`, which are dicts of files."""
    return type("Hub", (Handler,), {"repos": {}})


def sha(index):
    return f"{index + 1:040x}"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        path, body = urlsplit(self.path).path, self.rfile.read(int(self.headers["Content-Length"]))
        site = f"http://{self.headers['Host']}"
        if path == "/api/validate-yaml":
            errors = [{"message": '"license" must be one of the known ones'}] * (b"made-up" in body)
            return self.answer({"errors": errors}, 400 if errors else 200)
        if not self.is_owner():
            return self.answer({"error": "Invalid credentials"}, 401)
        if path == "/api/repos/create":
            asked = json.loads(body)
            name, private = f"{asked['organization']}/{asked['name']}", asked.get("visibility") == "private"
            self.repos.setdefault(name, {"private": private or bool(asked.get("private")), "commits": []})
            return self.answer({"url": f"{site}/{name}"})
        name, action = re.match("/api/models/([^/]+/[^/]+)/([^/]+)", path).groups()
        if action == "preupload":
            regular = {"uploadMode": "regular", "shouldIgnore": False}
            return self.answer({"files": [{"path": file["path"], **regular} for file in json.loads(body)["files"]]})
        commits = self.repos[name]["commits"]
        added = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file"]
        commits.append((commits or [{}])[-1] | {file["path"]: base64.b64decode(file["content"]) for file in added})
        return self.answer({"commitUrl": f"{site}/{name}/commit/{(oid := sha(len(commits) - 1))}", "commitOid": oid})

    def do_GET(self):
        pattern = "(/api/models)?/([^/]+/[^/]+)(?:/(resolve|revision|tree)/([^/]+)/?(.*))?"
        _, name, action, revision, file = re.match(pattern, unquote(urlsplit(self.path).path)).groups()
        if name not in self.repos or (self.repos[name]["private"] and not self.is_owner()):
            return self.answer({}, 401, {"X-Error-Code": "RepoNotFound"})
        commits = self.repos[name]["commits"] or [{}]
        index = len(commits) - 1 if revision in (None, "main") else int(revision, 16) - 1
        files, commit = commits[index], {"X-Repo-Commit": sha(index)}
        if action == "tree":
            found = {path: content for path, content in files.items() if path.startswith(file)}
            return self.answer([{"type": "file", "path": p, "size": len(c), "oid": "0"} for p, c in found.items()])
        if action != "resolve":
            about = {"id": name, "sha": sha(index), "private": self.repos[name]["private"]}
            return self.answer(about | {"siblings": [{"rfilename": path} for path in files]})
        if file not in files:
            return self.answer({}, 404, {"X-Error-Code": "EntryNotFound", **commit})
        return self.answer(files[file], 200, {"ETag": hashlib.sha1(files[file]).hexdigest(), **commit})

    do_HEAD = do_GET

    def is_owner(self):
        return self.headers["Authorization"] == f"Bearer {TOKEN}"

    def answer(self, content, status=200, headers=None):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for header in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)
