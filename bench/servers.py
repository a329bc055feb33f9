"""A replaying agent socket and a scripted chat endpoint. Both answer with bytes made in advance."""

import json
import socketserver
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


@cache
def frames(deltas: int) -> bytes:
    events = [
        {"type": "start", "id": "r"},
        *({"type": "delta", "text": f"tok{index} "} for index in range(deltas)),
        {"type": "done", "status": "ok"},
    ]
    return "".join(json.dumps({**event, "run": "r"}, separators=(",", ":")) + "\n" for event in events).encode()


class Replay(socketserver.StreamRequestHandler):
    """The prompt is the number of deltas to send."""

    def handle(self) -> None:
        self.wfile.write(frames(int(json.loads(self.rfile.readline())["input"])))


def serve_replay(socket: Path) -> None:
    server = socketserver.UnixStreamServer(str(socket), Replay)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def serve_model(last_request: Path) -> str:
    """Gives the endpoint's URL. `GET /save` writes the latest request's body to `last_request`."""
    chunk = {"choices": [{"index": 0, "delta": {"content": "A short answer."}, "finish_reason": "stop"}]}
    stream = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()
    bodies = [b""]

    class Model(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def log_message(self, format: str, *args: object) -> None:
            pass

        def reply(self, body: bytes) -> None:
            head = f"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: {len(body)}\r\n\r\n"
            self.wfile.write(head.encode() + body)

        def do_POST(self) -> None:
            bodies[0] = self.rfile.read(int(self.headers["Content-Length"]))
            self.reply(stream)

        def do_GET(self) -> None:
            last_request.write_bytes(bodies[0])
            self.reply(b"")

    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"
