"""Everything that calls out, behind a proxy that alone knows where `gate.test` is."""

import base64
import contextlib
import json
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from harness import POLICY, action, until

LOGIN = "Basic " + base64.b64encode(b"me:p@ss").decode()


def pour(read, sink):
    with contextlib.suppress(OSError):
        while data := read(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


class Relay(socketserver.StreamRequestHandler):
    def handle(self):
        if self.rfile.peek(1)[:1] == b"\5":
            return self.socks()
        head = b"".join(iter(self.rfile.readline, b"\r\n"))
        method, target, _ = head.decode().split(" ", 2)
        address = urlsplit(f"//{target}" if method == "CONNECT" else target)
        self.server.asked.append((method, address.hostname))
        if LOGIN not in head.decode():
            return self.wfile.write(b"HTTP/1.1 407 X\r\ncontent-length: 0\r\n\r\n")
        with socket.create_connection(("127.0.0.1", address.port)) as onward:
            if method == "CONNECT":
                self.wfile.write(b"HTTP/1.1 200 X\r\n\r\n")
            else:
                onward.sendall(head + b"\r\n")
            return self.join(onward)

    def socks(self):
        read = self.rfile.read
        read(read(2)[1])
        self.wfile.write(b"\5\0")
        self.server.asked.append(("SOCKS", read(read(5)[4]).decode()))
        with socket.create_connection(("127.0.0.1", int.from_bytes(read(2)))) as onward:
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            self.join(onward)

    def join(self, onward):
        threading.Thread(target=pour, args=(self.rfile.read1, onward), daemon=True).start()
        pour(onward.recv, self.connection)


class Answer(BaseHTTPRequestHandler):
    """Serves as OPA, a webhook, a collector and an MCP server."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.paths.add(urlsplit(self.path).path)
        answer = {"jsonrpc": "2.0", "id": request.get("id"), "result": {"deny": ["from afar"]}}
        body = json.dumps(answer).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextlib.contextmanager
def running(server):
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server:
        yield server
        server.shutdown()


@pytest.fixture
def proxy():
    with running(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)) as server:
        server.asked, server.place = [], f"127.0.0.1:{server.server_address[1]}"
        server.url = f"http://me:p%40ss@{server.place}"
        yield server


def certify(folder, name="gate"):
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    words = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    words += f" -subj /CN={name} -addext subjectAltName=DNS:gate.test,IP:127.0.0.1"
    words += " -addext basicConstraints=CA:FALSE"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*words.split(), *files], check=True, capture_output=True)
    return certificate, key


def test_a_connected_hook_goes_through_the_proxy_and_trusts_what_it_is_told(site, bot, proxy):
    certificate, key = certify(site.folder)
    port = site.serve("--tls-cert", certificate, "--tls-key", key).port
    (site.folder / "trusted").mkdir()
    shutil.copy(certificate, site.folder / "trusted/0123abcd.0")
    usual = site.env | {"SEAMGATE_HOME": str(site.folder / "client"), "SEAMGATE_TOKEN": bot}
    usual["SEAMGATE_SERVER"] = f"https://gate.test:{port}"
    trusting = {"SSL_CERT_FILE": str(certificate)}

    def judge(**variables):
        site.env = usual | variables
        proxy.asked.clear()
        verdict = json.loads(site.attempt("hook", "json", stdin=json.dumps(action())).stdout)
        return verdict["fault"]["message"] if verdict.get("fault") else verdict["decision"]

    for name in ["HTTPS_PROXY", "https_proxy", "ALL_PROXY"]:
        assert judge(**trusting, **{name: proxy.url}, NO_PROXY="ate.test") == "allow"
        assert set(proxy.asked) == {("CONNECT", "gate.test")}
    assert judge(HTTPS_PROXY=proxy.url, SSL_CERT_DIR=str(site.folder / "trusted")) == "allow"
    assert judge(**trusting, ALL_PROXY=f"socks5h://{proxy.place}") == "allow"
    assert set(proxy.asked) == {("SOCKS", "gate.test")}
    near = f"https://127.0.0.1:{port}"
    assert judge(**trusting, HTTPS_PROXY=proxy.url, SEAMGATE_SERVER=near) == "allow"
    assert proxy.asked == []

    stranger = str(certify(site.folder, "stranger")[0])
    assert "no trusted authority" in judge(HTTPS_PROXY=proxy.url, SSL_CERT_FILE=stranger)
    assert "/missing" in judge(HTTPS_PROXY=proxy.url, SSL_CERT_FILE="/missing")
    cause = judge(**trusting, HTTPS_PROXY=f"http://me:hunter2@{proxy.place}")
    assert f"through the proxy {proxy.place} (HTTPS_PROXY)" in cause
    assert "407" in cause and "hunter2" not in cause
    cause = judge(**trusting, HTTPS_PROXY=f"ftp://me:hunter2@{proxy.place}")
    assert "HTTPS_PROXY is not a proxy's address" in cause and "hunter2" not in cause


@pytest.mark.parametrize(("scheme", "method"), [("https", "CONNECT"), ("http", "POST")])
def test_checks_reactions_the_export_and_the_gateway_do_too(site, bot, proxy, scheme, method):
    far = ThreadingHTTPServer(("127.0.0.1", 0), Answer)
    far.paths, url = set(), f"{scheme}://gate.test:{far.server_port}"
    site.env[f"{scheme.upper()}_PROXY"] = proxy.url
    if scheme == "https":
        certificate, key = certify(site.folder)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        far.socket = context.wrap_socket(far.socket, server_side=True)
        site.env["SSL_CERT_FILE"] = str(certificate)
    site.policy.write_text(
        f"{POLICY}checks: [{{id: far, timeout: 30s, url: '{url}/v1/data/agents'}}]\n"
        f"reactions: [{{at: before_action, url: '{url}/told'}}]"
    )
    with running(far):
        assert "from afar" in site.serve("--otlp", url).judge(bot, action())["reason"]
        opening = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}})
        assert "from afar" in site.run("mcp", "--name", "s", "--url", f"{url}/mcp", stdin=opening)
        until(lambda: far.paths == {"/v1/data/agents", "/told", "/v1/logs", "/mcp"})
    assert set(proxy.asked) == {(method, "gate.test")}
