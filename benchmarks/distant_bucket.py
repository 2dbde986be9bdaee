"""The embedded engine on synthetic shards with all the published columns: from a folder, and from a distant bucket.

Give it an empty prefix on an S3 server on loopback, with the AWS_ variables set. A proxy adds 100 ms to each request.
"""

import argparse
import os
import socket
import socketserver
import threading
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import shaped_trace
from spark_cluster import upload
from whole_cluster import Cost, checked_usage, run

DELAY = 0.1
SERVER = urlsplit(os.environ.get("AWS_ENDPOINT_URL", ""))


class Delaying(socketserver.BaseRequestHandler):
    """The job sends only GETs, so whatever arrives from it at once is one request."""

    def handle(self) -> None:
        with socket.create_connection((SERVER.hostname, SERVER.port)) as server:
            threading.Thread(target=self.pass_replies, args=(server,), daemon=True).start()
            with suppress(OSError):
                while request := self.request.recv(1 << 16):
                    time.sleep(DELAY)
                    server.sendall(request)
                server.shutdown(socket.SHUT_RDWR)

    def pass_replies(self, server: socket.socket) -> None:
        """Spliced, so that the proxy takes little of the CPU that the job needs."""
        source, sink = os.pipe()
        with suppress(OSError):
            while waiting := os.splice(server.fileno(), sink, 1 << 16):
                while waiting:
                    waiting -= os.splice(source, self.request.fileno(), waiting)
        os.close(source)
        os.close(sink)


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 256


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the shards, which are kept, and the scratch space")
    parser.add_argument("bucket", help="such as s3://bucket/scratch")
    parser.add_argument("--shards", type=int, default=100)
    asked = parser.parse_args()
    folder = asked.folder.absolute()
    local = shaped_trace.generate(folder, asked.shards, all_columns=True)
    places = {"folder": str(local), "bucket": upload(local, asked.bucket)}
    seconds: dict[str, list[float]] = {name: [] for name in places}
    with Proxy(("127.0.0.1", 0), Delaying) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{proxy.server_address[1]}"
        for name, place in [*places.items()] * 3:
            seconds[name].append(run(place, folder, Cost()).seconds)
            checked_usage(folder, asked.shards)
        proxy.shutdown()
    for name, each in seconds.items():
        print(f"From the {name}: {', '.join(f'{one:.1f} s' for one in each)}")
    print(f"The medians' ratio: {sorted(seconds['bucket'])[1] / sorted(seconds['folder'])[1]:.2f}")


if __name__ == "__main__":
    main()
