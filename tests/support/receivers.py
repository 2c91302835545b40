"""A web server and a mail server on loopback, which keep what they are sent."""

import email
import email.policy
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller

from deploy.processes import LOOPBACK, free_port


class _Keeper(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.send_response(self.server.status)
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


@contextmanager
def web_server():
    """With `.address`, the `.bodies` so far, and the `.status` that it answers with."""
    with HTTPServer((LOOPBACK, 0), _Keeper) as server:
        server.address, server.bodies, server.status = f"{LOOPBACK}:{server.server_port}", [], 200
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@contextmanager
def mail_server():
    """With `.address`, and the `.mails` so far, and a set of addresses that are `.refused`."""
    server = SimpleNamespace(mails=[], refused=set())

    async def admit(_server, _session, envelope, address, _options):
        if address in server.refused:
            return "550 no such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def keep(_server, _session, envelope):
        server.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    handler = SimpleNamespace(handle_RCPT=admit, handle_DATA=keep)
    controller = Controller(handler, LOOPBACK, free_port(), ready_timeout=30)
    controller.start()
    try:
        server.address = f"{LOOPBACK}:{controller.port}"
        yield server
    finally:
        controller.stop()
