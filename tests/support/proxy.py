"""Loopback servers that misbehave on request."""

import contextlib
import http.client
import itertools
import json
import math
import re
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Tarpit:
    """Accepts connections and never answers."""

    def __init__(self):
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=128)
        self.port = self._listener.getsockname()[1]

    def close(self):
        self._listener.close()


class ApiProxy:
    """Stands between the controller and the real API server, to cut, silence and expire watches."""

    def __init__(self, plane, writes=math.inf):
        """After so many writes, its Lease's aside, the controller's next ones never arrive."""
        self._writes, self._counted = writes, itertools.count(1)
        self.has_held_a_write = threading.Event()
        self.mode = "pass"
        """`silent` holds back all watch events. `gone` and `gone-in-stream` answer a resumed watch with 410."""
        self.lagging = None
        """The events of this resource, such as `teams`, wait for `caught_up`."""
        self.stalled = None
        """A write to this object, such as `cells/lts-1`, waits for `caught_up` too."""
        self.caught_up = threading.Event()
        self.lists, self.watched = [], []
        self._watches, self._lock = set(), threading.Lock()
        self._tls = ssl.create_default_context(cafile=plane.authority)
        self._expired = set()
        proxy = self

        class Handler(BaseHTTPRequestHandler):
            # Two handshakes cost more than a request, so both connections are kept until a watch takes them.
            protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

            def handle(self):
                self.upstream = http.client.HTTPSConnection("127.0.0.1", plane.port, context=proxy._tls)
                with contextlib.closing(self.upstream):
                    super().handle()

            def relay(self):
                self.close_connection = True
                with contextlib.suppress(OSError, http.client.HTTPException):
                    proxy._relay(self)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

            def log_message(self, *arguments):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

            def handle_error(self, request, address):
                """A client that is killed cuts its connections."""

        self._server = Server(("127.0.0.1", 0), Handler)
        # The client sends no token in the clear, so this serves the API server's own certificate.
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(plane.authority, plane.authority.with_suffix(".key"))
        self._server.socket = tls.wrap_socket(
            self._server.socket, server_side=True, do_handshake_on_connect=False
        )
        self.url = f"https://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.05]).start()

    def kubeconfig(self, original):
        config = json.loads(original.read_text())
        config["clusters"][0]["cluster"]["server"] = self.url
        path = original.with_name("proxied.kubeconfig")
        path.write_text(json.dumps(config))
        return path

    def cut_watches(self):
        with self._lock:
            for connection in self._watches:
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def close(self):
        self._server.shutdown()
        self.caught_up.set()
        self.cut_watches()
        self._server.server_close()

    def _relay(self, handler):
        is_watch, resource = (
            "watch=true" in handler.path,
            re.sub(r"(resourceVersion|timeoutSeconds)=\d+", "", handler.path),
        )
        mode = self.mode
        if is_watch or "limit=" in handler.path:
            (self.watched if is_watch else self.lists).append(handler.path.partition("?")[0])
        if is_watch and self.mode.startswith("gone") and resource not in self._expired:
            self._expired.add(resource)
            status = {"kind": "Status", "code": 410, "message": "too old resource version"}
            in_stream = self.mode == "gone-in-stream"
            handler.send_response(200 if in_stream else 410)
            handler.send_header("Connection", "close")
            handler.end_headers()
            handler.wfile.write(
                json.dumps({"type": "ERROR", "object": status} if in_stream else status).encode() + b"\n"
            )
            return
        body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        if handler.command != "GET" and "/leases" not in handler.path and next(self._counted) > self._writes:
            self.has_held_a_write.set()
            handler.rfile.read(1)
            return
        if handler.command != "GET" and f"/{self.stalled}?" in handler.path:
            self.caught_up.wait()
        headers = {
            key: value
            for key, value in handler.headers.items()
            if key.lower() in ("authorization", "content-type")
        }
        handler.upstream.request(handler.command, handler.path, body, headers)
        if is_watch:
            self._stream(handler, mode)
            return
        with handler.upstream.getresponse() as response:
            answer = response.read()
        handler.send_response(response.status)
        handler.send_header("Content-Length", len(answer))
        handler.end_headers()
        handler.wfile.write(answer)
        handler.close_connection = False

    def _stream(self, handler, mode):
        connection = handler.upstream.sock
        with self._lock:
            self._watches.add(connection)
        try:
            with handler.upstream.getresponse() as response:
                handler.send_response(response.status)
                handler.send_header("Connection", "close")
                handler.end_headers()
                deaf = False
                while chunk := response.read1():
                    # Once a stream has lost an event it stays silent, as a dead connection does.
                    deaf = deaf or self.mode == "silent" or self.mode not in ("pass", mode)
                    if f"/{self.lagging}?" in handler.path:
                        self.caught_up.wait()
                    if not deaf:
                        handler.wfile.write(chunk)
                # Nor does a dead connection pass on that the watch has ended.
                if self.mode == "silent":
                    handler.rfile.read(1)
        finally:
            with self._lock:
                self._watches.discard(connection)
