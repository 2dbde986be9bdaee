"""A package index on loopback, which says when each file was uploaded and whether it was yanked."""

import json
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.repository import wheel


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.server.refusal:
            return self.send_error(self.server.refusal)
        if not self.path.startswith("/simple/"):
            return super().do_GET()
        name = self.path.split("/")[2]
        files = [each for each in self.server.files if each["filename"].startswith(f"{name}-")]
        self.send_response(200)
        self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
        self.end_headers()
        return self.wfile.write(json.dumps({"meta": {"api-version": "1.1"}, "name": name, "files": files}).encode())

    def log_message(self, *_):
        pass


class PackageIndex(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(Handler, directory=folder))
        self.folder, self.files, self.refusal = folder, [], None

    def release(self, name, version, day, code, requires=(), yanked=False):
        wheel(self.folder, name, version, code, requires)
        self.add(f"{name}-{version}-py3-none-any.whl", day, yanked)

    def add(self, file, day=0, yanked=False):
        time = (datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=day)).isoformat()
        self.files.append({"filename": file, "url": f"/{file}", "hashes": {}, "upload-time": time, "yanked": yanked})
