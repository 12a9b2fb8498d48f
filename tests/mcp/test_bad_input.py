"""Broken clients and servers: a cause is named, nothing hangs, and no process stays."""

import http.client
import json
import signal
from pathlib import Path

import pytest
from conftest import CAPABILITIES, VERSION, eventually, text

CALL = '{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"echo","arguments":%s}}'
BROKEN = {
    "duplicate key": CALL % '{"text":"a","text":"b"}',
    "batch": f"[{CALL % '{}'}]",
    "needs an `id`": CALL.replace('"id":9,', "") % "{}",
    "larger than 32 MiB": CALL % json.dumps({"text": "x" * (33 << 20)}),
    "not valid JSON": CALL[:-4],
    "recursion limit": CALL % ("[" * 5000),
    "held exactly": CALL % '{"n":500.00000000000000001}',
    "must be an object": CALL % "[]",
}


def post(url, body, **headers):
    connection = http.client.HTTPConnection(url.split("/")[2], timeout=30)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request("POST", "/mcp", body, {"Content-Type": "application/json"} | headers)
    return connection


def outcome(connection):
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def modern_call(url, arguments, **headers):
    meta = {VERSION: "2026-07-28", CAPABILITIES: {}}
    params = {"name": "echo", "arguments": arguments, "_meta": meta}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    usual = {"MCP_Protocol_Version": "2026-07-28", "Mcp_Method": "tools/call", "Mcp_Name": "echo"}
    return post(url, body, **usual | headers)


def test_a_broken_request_is_refused_and_the_next_one_served(site):
    client, url = site.client(), site.listen()
    for cause, line in BROKEN.items():
        client.write(line)
        assert cause in client.read()["error"]["message"]
        assert cause in outcome(post(url, line))[1]["error"]["message"]
    assert site.received() == []
    assert text(client.call("echo")) == "hi"


@pytest.mark.parametrize(
    ("order", "cause"),
    [
        ("hang", "timed out"),
        ("die", "exit status: 3"),
        ("flood", "floods"),
        ("endless", "larger than"),
        ('raw {"jsonrpc":"2.0","id":ID,"result":{"a":1,"a":2}}', "duplicate key"),
        ('raw {"jsonrpc":"2.0","result":{"cut', "not valid JSON"),
        ('raw [{"jsonrpc":"2.0","id":ID,"result":{}}]', "batch"),
    ],
)
def test_a_failing_server_leaves_no_request_hanging(site, order, cause):
    client = site.client("--timeout", "2s" if order == "hang" else "25s")
    assert cause in client.call("echo", order)["error"]["message"]
    assert [own["error"]["timeout"] for own in site.records("after_action")] == [True]


def test_noise_chatter_and_many_calls_at_once_are_ordinary(site):
    client = site.client()
    assert [text(client.call("echo", own)) for own in ["noise", "chatter"]] == ["noise", "chatter"]
    sent = [
        client.begin("tools/call", name="echo", arguments={"text": "x" * 9000}) for _ in range(100)
    ]
    assert [client.read()["id"] for _ in sent] == sent


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGKILL])
def test_no_process_is_left_behind(site, ending):
    def has_ended(pid):
        try:
            return ") Z " in Path(f"/proc/{pid}/stat").read_text()
        except OSError:
            return True

    client = site.client()
    pids = client.call("echo", "deaf")["result"]["pids"]
    client.begin("tools/call", name="echo", arguments={"text": "x" * 500_000})
    client.process.send_signal(ending) if ending else client.close()
    eventually(lambda: all(map(has_ended, pids)))


def test_a_server_that_cannot_start_is_named(site):
    assert "no-such" in site.seamgate("mcp", "--name", "s", "--", "no-such", status=1).stderr


def test_headers_must_agree_and_strangers_are_turned_away(site):
    site.env["SEAMGATE_MCP_TOKEN"] = token = "t" * 20
    url, good = site.listen(), {"Authorization": f"Bearer {token}", "Mcp_Param_N": "1"}
    for headers, status, cause in [
        ({"Mcp_Name": "pay"}, 400, "mcp-name disagrees"),
        ({"Mcp_Method": "ping"}, 400, "mcp-method disagrees"),
        ({"MCP_Protocol_Version": "2025-11-25"}, 400, "version disagrees"),
        ({"Mcp_Param_N": "2"}, 400, "mcp-param-n disagrees"),
        ({"Host": "other.example"}, 403, "Host"),
        ({"Origin": "http://localhost.other.example"}, 403, "Origin"),
        ({"Authorization": "Bearer wrong"}, 401, "token"),
    ]:
        answer = outcome(modern_call(url, {"n": 1}, **good | headers))
        assert answer[0] == status and cause in answer[1]["error"]["message"]
    assert site.received() == []
    assert outcome(modern_call(url, {"n": 1}, **good))[0] == 200

    client = site.client(server=["--url", url], modern=True)
    assert "token is missing" in client.call("echo")["error"]["message"]
    hold = ["mcp", "hold", "--name", "s", "--url", url, "--header", "Authorization"]
    site.seamgate(*hold, input=good["Authorization"])
    client = site.client(server=["--url", url], modern=True)
    assert text(client.ask("tools/call", name="echo", arguments={"n": 1, "text": "é"})) == "é"


def test_a_header_held_for_an_origin_with_its_usual_port_is_still_found(site):
    hold = ["mcp", "hold", "--name", "s", "--header", "Key", "--url"]
    site.seamgate(*hold, "https://crm.test", input="k")
    (file,) = site.root.rglob("credentials.json")
    file.write_text(file.read_text().replace("crm.test", "crm.test:443"))
    site.seamgate(*hold, "https://crm.test:443", "--forget")
    assert "key" not in json.dumps(json.loads(file.read_text())["headers"])


def test_a_body_may_be_chunked_but_not_endless_and_no_routing_header_comes_twice(site):
    url = site.listen()
    opening = b'{"jsonrpc":"2.0","id":1,', b'"method":"initialize","params":{}}'
    assert outcome(post(url, iter(opening)))[1]["id"] == 1
    assert outcome(post(url, (b" " * (1 << 20) for _ in range(40))))[0] == 413
    status, answer = outcome(modern_call(url, {}, mcp_name="pay"))
    assert status == 400 and "mcp-name appears twice" in answer["error"]["message"]


def test_listening_beyond_loopback_needs_a_token(site):
    words = ["mcp", "--name", "s", "--listen", "0.0.0.0:0", *site.scripted]
    assert "token is needed" in site.seamgate(*words, status=1).stderr


def test_clients_may_share_an_id_and_leaving_cancels(site):
    url = site.listen()
    waiting = modern_call(url, {"text": "hang"})
    eventually(site.received)
    _, answer = outcome(modern_call(url, {"text": "mine"}))
    assert (answer["id"], text(answer)) == (1, "mine")
    waiting.close()
    assert '"requestId":1}' in eventually(lambda: site.received("notifications/cancelled"))[0]
