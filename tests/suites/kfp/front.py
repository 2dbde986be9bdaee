"""A reverse proxy on loopback that misbehaves on request, as the ones in front of real servers do."""

import http.client
import json
import re
import threading
from collections.abc import Callable
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

CREATE_PIPELINE = r"POST /apis/\w+/pipelines(/upload\?.*)?"
UPLOAD_VERSION = r"POST .*/upload_version\?.*"
GET_PIPELINE = r"GET /apis/\w+/pipelines/[^/?]+"
GET_VERSION = r"GET .*versions/[^/?]+"
LIST_PIPELINES = r"GET /apis/\w+/pipelines\?(?!.*page_size)sort_by.*"
FIND_PIPELINES = r"GET /apis/\w+/pipelines\?filter.*"
DELETE_VERSION = r"DELETE .*versions/.*"
DELETE_PIPELINE = r"DELETE /apis/\w+/pipelines/[^/]+"
LIST_RUNS = r"GET /apis/\w+/runs\?.*"
RUNS_PAGE = r"GET /apis/\w+/runs\?(?!.*IS_SUBSTRING|.*experiment_id|.*skip_count).*desc.*"
GET_RUN = r"GET /apis/\w+/runs/.*"
HEALTH = r"GET .*/healthz"
ANYTHING = r".*"


@dataclass
class Rule:
    pattern: str
    action: Callable
    after: int
    times: float
    matched: int = 0


class Front(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, backend, tls=None):
        super().__init__(("127.0.0.1", 0), Exchange)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.endpoint = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.backend = urlsplit(backend)
        self.rules = []
        self.requests = []
        self.closing = threading.Event()

    def on(self, pattern, action, after=0, times=float("inf")):
        self.rules.append(Rule(pattern, action, after, times))

    def seen(self, pattern):
        return [headers for line, headers in self.requests if re.fullmatch(pattern, line)]

    def action_for(self, line):
        for rule in self.rules:
            if re.fullmatch(rule.pattern, line):
                rule.matched += 1
                if rule.after < rule.matched <= rule.after + rule.times:
                    return rule.action
        return forward

    def handle_error(self, request, client_address):
        """Clients that hang up are what the tests are about."""


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.path = self.path[self.path.find("/apis/") :]  # as a forward proxy, it is given the whole address
        line = f"{self.command} {self.path}"
        self.server.requests.append((line, self.headers))
        self.server.action_for(line)(self)

    do_GET = do_POST = do_DELETE = respond  # noqa: N815

    def ask_backend(self):
        with closing(http.client.HTTPConnection(self.server.backend.netloc, timeout=60)) as connection:
            connection.request(self.command, self.server.backend.path + self.path, self.body, dict(self.headers))
            response = connection.getresponse()
            return response.status, response.read()

    def send(self, status, content, length=None, **headers):
        self.send_response_only(status)
        for name, value in {"Content-Length": length or len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


def forward(exchange):
    exchange.send(*exchange.ask_backend())


def reply(status, body="", **headers):
    content = (body if isinstance(body, str) else json.dumps(body)).encode()
    return lambda exchange: exchange.send(status, content, **headers)


def page(status, title):
    return reply(status, f"<html>\r\n<head><title>{title}</title></head>\r\n<body><h1>Sorry</h1></body></html>")


def drop(exchange):
    exchange.close_connection = True


def lose_reply(exchange):
    exchange.ask_backend()
    drop(exchange)


def cut_short(exchange):
    exchange.send(200, b"{}", length=500)
    drop(exchange)


def hang(exchange):
    exchange.server.closing.wait(120)
    drop(exchange)


def trickle(exchange):
    exchange.send(200, b"{", length=100_000)
    while not exchange.server.closing.wait(0.05):
        exchange.wfile.write(b" ")


def first(step, then=forward):
    def action(exchange):
        step()
        then(exchange)

    return action


@contextmanager
def serving(backend, tls=None):
    with Front(backend, tls) as front:
        threading.Thread(target=front.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield front
        finally:
            front.closing.set()
            front.shutdown()
