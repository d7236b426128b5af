"""Receivers of notifications, on loopback."""

import email
import email.policy
import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "s3cret-t0ken"


class _Running:
    def _start(self, server):
        server.daemon_threads, self._server, self.port = True, server, server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()


class Webhooks(_Running):
    """The path's last part names a channel, which answers as `statuses` says. `hangs` answers once `thawed`."""

    def __init__(self, tls=None):
        self.taken, self.asked, self.statuses, self.thawed = {}, [], {}, threading.Event()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                receiver.asked.append(channel := self.path.partition("?")[0].rpartition("/")[2])
                if channel == "hangs":
                    receiver.thawed.wait()
                    return
                if (status := receiver.statuses.get(channel, 200)) == 200:
                    receiver.taken.setdefault(channel, []).append(body)
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(b"ok")

            def log_message(self, *arguments):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        self._start(server)

    def __exit__(self, *error):
        self.thawed.set()
        super().__exit__(*error)

    def address(self, channel, host="127.0.0.1"):
        return f"json://{host}:{self.port}/{TOKEN}/{channel}"

    def titles(self, channel):
        return [each["title"].removeprefix("varroa-gitops: ") for each in self.taken.get(channel, [])]


class Mailbox(_Running):
    def __init__(self):
        self.taken = taken = []

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                self.wfile.write(b"220 ready\r\n")
                for line in self.rfile:
                    if line.upper().startswith(b"DATA"):
                        self.wfile.write(b"354 go on\r\n")
                        text = b"".join(iter(self.rfile.readline, b".\r\n"))
                        taken.append(email.message_from_bytes(text, policy=email.policy.default))
                    self.wfile.write(b"250 ok\r\n")

        self._start(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler))
