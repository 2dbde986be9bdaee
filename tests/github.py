"""A stand-in for the part of GitHub's API that holds the comments of pull request 7."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

REPOSITORY, TOKEN, READ_ONLY_TOKEN = "team/mylib", "token-that-writes", "token-of-a-fork"


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        comments, token = self.server.comments, self.headers["Authorization"].removeprefix("Bearer ")
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        request = f"{self.command} {self.path.removeprefix(f'/repos/{REPOSITORY}/issues')}"
        if token not in (TOKEN, READ_ONLY_TOKEN):
            return 401, {}
        if self.path == "/user" or (sent and token != TOKEN):
            return 403, {"message": "Resource not accessible by integration"}
        if len(sent.get("body", "")) > 65536:
            return 422, {}
        if asked := re.fullmatch(r"GET /7/comments\?per_page=(\d+)&page=(\d+)", request):
            size, page = map(int, asked.groups())
            return 200, [each | {"id": number} for number, each in enumerate(comments)][size * (page - 1) : size * page]
        if request == "POST /7/comments":
            comments.append(sent | {"user": {"login": "github-actions[bot]", "type": "Bot"}})
            return 201, {}
        if asked := re.fullmatch(r"PATCH /comments/(\d+)", request):
            comments[int(asked[1])] |= sent
            return 200, {}
        return 404, {}

    def do_GET(self):
        status, content = self.answer()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    do_POST = do_PATCH = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def github(monkeypatch):
    """Yields the comments."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.comments = []
        monkeypatch.setenv("GITHUB_API_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("GITHUB_REPOSITORY", REPOSITORY)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.comments
        server.shutdown()
