"""A small server on loopback that stands in for Kubeflow Pipelines when no endpoint is set."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from nightbench.suites.kfp.catalogue import Catalogue, Fields, Refused
from nightbench.suites.kfp.run_tables import RunTables
from nightbench.suites.kfp.settings import MOST_CLIENTS

_GRPC_CODES = {400: 3, 404: 5, 409: 6}


class StandIn(ThreadingHTTPServer):
    request_queue_size = MOST_CLIENTS

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.catalogue = Catalogue()
        self.run_tables = RunTables()
        self._lock = threading.Lock()

    @property
    def endpoint(self) -> str:
        return f"http://127.0.0.1:{self.server_port}"

    def answer(self, method: str, address: str, body: bytes) -> tuple[int, Fields]:
        parts = urlsplit(address)
        query = dict(parse_qsl(parts.query))
        try:
            with self._lock:
                found = self.run_tables.answer(method, parts.path, query)
                return 200, self.catalogue.answer(method, parts.path, query, body) if found is None else found
        except Refused as refused:
            status, message = refused.status, refused.message
        except (ValueError, LookupError, TypeError, AttributeError) as malformed:
            status, message = 400, str(malformed)
        if "/upload" in parts.path:
            return status, {"error_message": message, "error_details": message}
        return status, {"code": _GRPC_CODES[status], "message": message}


class _Handler(BaseHTTPRequestHandler):
    server: StandIn
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # or each reply would wait 40 ms for an acknowledgement

    def respond(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, fields = self.server.answer(self.command, self.path, body)
        content = json.dumps(fields).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_DELETE = respond  # noqa: N815


@contextmanager
def stand_in() -> Iterator[StandIn]:
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
