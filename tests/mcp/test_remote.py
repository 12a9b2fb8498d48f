"""A legacy server over https that forgets its sessions and drops its streams."""

import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import text, tool


class Handler(BaseHTTPRequestHandler):
    def reply(self, status, body="", kind="text/event-stream"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Mcp-Session-Id", str(self.server.session))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        if self.headers["Last-Event-ID"] != "7":
            return self.reply(405)
        self.reply(200, f"data: {self.server.answer}\n\n")

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        method = request["method"]
        if method != "initialize" and self.headers["Mcp-Session-Id"] != str(self.server.session):
            return self.reply(404)
        if "id" not in request:
            return self.reply(202)
        result = {"protocolVersion": "2025-11-25", "tools": [tool("echo")]}
        result["content"] = [{"type": "text", "text": self.headers["MCP-Protocol-Version"]}]
        self.server.answer = json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result})
        order = request["params"].get("arguments", {}).get("text")
        self.server.orders += [order] if order else []
        match order:
            case "resume":
                self.reply(200, "id: 7\nretry: 10\ndata:\n\n")
            case "drop":
                self.reply(200)
            case _:
                self.reply(200, self.server.answer, "application/json")


@pytest.fixture
def remote(site):
    key, certificate = site.root / "key.pem", site.root / "certificate.pem"
    words = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
    words += " -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE"
    site.run(*words.split(), "-keyout", key, "-out", certificate)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.session, server.orders = 1, []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    site.env["SSL_CERT_FILE"] = str(certificate)
    yield server
    server.shutdown()


def test_streams_and_sessions_are_taken_up_but_no_call_is_resent(site, remote):
    client = site.client(server=["--url", f"https://localhost:{remote.server_port}/mcp"])
    assert text(client.call("echo", "resume")) == "2025-11-25"
    assert "unknown" in client.call("echo", "drop")["error"]["message"]
    remote.session = 2
    assert text(client.call("echo", "again")) == "2025-11-25"
    assert remote.orders == ["resume", "drop", "again"]


def test_a_certificate_for_another_name_is_refused(site, remote):
    url = f"https://127.0.0.1:{remote.server_port}/mcp"
    answer = site.client(server=["--url", url], modern=True).call("echo")
    assert "certificate" in answer["error"]["message"]
