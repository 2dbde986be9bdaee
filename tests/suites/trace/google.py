"""As much of Cloud Storage's JSON API as reading a public bucket takes, on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

_A_PAGE = 2


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, dict(self.headers)))
        address = urlsplit(self.path)
        bucket, _, *key = address.path.removeprefix("/storage/v1/b/").split("/")
        objects, query = self.server.buckets.get(bucket), dict(parse_qsl(address.query))
        if self.server.faults:
            self._reply(self.server.faults.pop(), b"")
        elif objects is None:
            self._reply(404, b"")
        elif key:
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            self._reply(206, objects[unquote(key[0])][first : last + 1])
        else:
            names = sorted(name for name in objects if name.startswith(query.get("prefix", "")))
            start = int(query.get("pageToken", 0))
            items = [{"name": name, "size": str(len(objects[name])), "generation": "1"} for name in names]
            more = {"nextPageToken": str(start + _A_PAGE)} if start + _A_PAGE < len(items) else {}
            self._reply(200, json.dumps({"items": items[start : start + _A_PAGE], **more}).encode())

    def _reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def cloud_storage():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.buckets, server.requests, server.faults = {}, [], []
        server.endpoint = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
