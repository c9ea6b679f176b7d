"""Headers, certificates, proxies and sign-ins, on both routes and with a user's own client."""

import json
import ssl
import subprocess
import sys
from base64 import b64encode
from contextlib import ExitStack
from pathlib import Path

import openai
import pytest
import trustme
from scripted import ScriptedServer, completion, error

import harness
from harness import InputError
from harness.cli import main

pytestmark = pytest.mark.usefixtures("every_key_is_set")
TASK = {"prompts": ["Hi"], "max_tokens": 20}
SUITE = {"name": "tiny", "prompts": ["Hi", "Hello"]}


@pytest.fixture(params=["light", "openai"])
def reach(request, monkeypatch):
    """The keywords that reach an address by each route."""

    def keywords(root):
        monkeypatch.setenv("GROQ_BASE_URL", root)
        return {"model": "m", "base_url": f"{root}/v1"} if request.param == "light" else {"model": "groq:m"}

    return keywords


def stored():
    return b"".join(file.read_bytes() for file in Path().rglob("*") if file.is_file())


def test_headers_are_sent_and_never_stored(serve, reach, monkeypatch):
    def script(received):
        echo = f"compliance {received.headers['x-key']} {received.headers['authorization'].split()[-1]}"
        return [error(500, echo), (200, echo.encode(), {}), echo][received.number]

    server = serve(script)
    monkeypatch.setenv("GATE", "from-the-environment")
    header = ["X-Key=id:${GATE}", "Authorization=Basic bGl0ZXJhbA==", "X-Team=compliance"]
    trace = harness.run(TASK, repeats=1, header=header, **reach(server.root))
    sent = server.received[0].headers
    assert (sent["x-key"], sent["authorization"]) == ("id:from-the-environment", "Basic bGl0ZXJhbA==")
    assert trace.answers() == ["compliance [redacted] [redacted]"]
    assert "compliance" not in trace.records[0]["attempts"][0]["error"]
    assert b"from-the" not in stored() and b"bGl0" not in stored()


@pytest.mark.parametrize(
    "header", ["X-Key: hunter2=", "hunter2", "X=hunter2\nY: 1", "X=${UNSET_ONE}", "X=${a b}", "X="]
)
def test_a_bad_header_is_refused_without_showing_it(serve, header):
    with pytest.raises(InputError) as refusal:
        harness.run(TASK, "m", base_url=serve().url, header=[header])
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("option", [{"header": {"A": "b"}}, {"reasoning_effort": "low"}])
@pytest.mark.parametrize("model", ["recorded:135m", lambda prompt: "Hi"])
def test_what_only_a_server_takes_is_refused_elsewhere(model, option):
    with pytest.raises(InputError, match="for a server"):
        harness.run(TASK, model, **option)


def test_one_header_does_not_go_to_several_providers():
    with pytest.raises(InputError, match="several providers"):
        harness.run(TASK, ["groq:m", "openai:m"], header={"A": "b"})


def test_a_baseline_keeps_no_header_and_a_check_needs_it_again(serve):
    server = serve()
    flags = ["--header", "X-Key=a-literal-secret"]
    Path("task.json").write_text(json.dumps({"tiny": {"prompts": ["Hi"]}}))
    place = ["--model", "m", "--base-url", server.url, "--reasoning-effort", "low"]
    assert main(["baseline", "--suite", "task.json", *place, *flags]) == 0
    with pytest.raises(InputError, match="--header"):
        harness.check("baseline.json")
    assert main(["check", "baseline.json", *flags]) == main(["monitor", "baseline.json", *flags]) == 0
    assert main(["doctor", *place, *flags]) == 0
    sent = {(got.headers["x-key"], got.body["reasoning_effort"]) for got in server.received}
    assert sent == {("a-literal-secret", "low")} and b"a-literal" not in stored()


def test_the_judge_has_its_own_headers(serve):
    system, judge = serve(), serve(lambda received: "yes")
    Path("task.json").write_text(json.dumps({"t": {"prompts": ["Hi"], "expected": {"rubric": "Is it polite?"}}}))
    flags = f"--model m --base-url {system.url} --judge j --judge-base-url {judge.url} --repeats 1".split()
    assert main(["run", "--task", "task.json", *flags, "--header", "A=system-1", "--judge-header", "B=judge-12"]) == 0
    assert [(got.headers.get("a"), got.headers.get("b")) for got in system.received + judge.received] == [
        ("system-1", None),
        (None, "judge-12"),
    ]
    assert b"judge-12" not in stored()


def test_extra_body_is_sent_traced_and_kept_by_a_baseline(serve, reach):
    server, extra = serve(), {"chat_template_kwargs": {"enable_thinking": False}}
    trace = harness.run(TASK | {"extra_body": extra}, repeats=1, **reach(server.root))
    harness.check(harness.baseline(SUITE | {"extra_body": extra}, **reach(server.root)).path)
    assert all(got.body.items() >= extra.items() and "extra_body" not in got.body for got in server.received)
    assert trace.records[0]["request"]["extra_body"] == extra
    with pytest.raises(InputError, match="cannot set 'temperature'"):
        harness.run(TASK | {"extra_body": {"temperature": 1}}, **reach(server.root))


@pytest.fixture
def guarded(monkeypatch):
    """A server that asks for a client certificate, and a certificate that it trusts."""
    if sys.platform != "linux":
        pytest.skip("elsewhere the system's roots cannot be changed from the environment")
    authority = trustme.CA()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.cert_pem.write_to_path("roots.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(Path("roots.pem").absolute()))
    server = ScriptedServer()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with ExitStack() as stack:
        yield stack.enter_context(server).root.replace("http", "https"), authority.issue_cert("validator")


def test_a_client_certificate_opens_the_gateway(guarded, reach):
    root, certificate = guarded
    assert "certificate" in harness.run(TASK, repeats=1, retries=0, **reach(root)).records[0]["error"].lower()
    certificate.private_key_and_cert_chain_pem.write_to_path("both.pem")
    certificate.cert_chain_pems[0].write_to_path("me.crt")
    with pytest.raises(InputError, match=r"me\.key"):
        harness.run(TASK, client_cert="me.crt", **reach(root))
    certificate.private_key_pem.write_to_path("me.key")
    for file in ("both.pem", "me.crt"):
        assert harness.run(TASK, repeats=1, client_cert=file, **reach(root)).answers() == ["Hello."]


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_is_signed_in_to_and_its_refusal_is_named(serve, reach, monkeypatch, scheme):
    wanted = "Basic " + b64encode(b"me:p@ssword-1").decode()

    def script(received):
        given = received.headers.get("proxy-authorization")
        return "Hello." if given == wanted else error(407, f"not {given}")

    proxy = serve(script)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    elsewhere = reach(f"{scheme}://127.0.0.2:{proxy.server_port}")  # stands in for another computer
    monkeypatch.setenv(f"{scheme}_proxy", proxy.root.replace("//", "//me:wrong-password@"))
    call = harness.run(TASK, repeats=1, **elsewhere).records[0]
    assert (call["status"], "proxy wants a sign-in" in call["error"]) == ("unauthorized", True)
    assert b"wrong-password" not in stored()
    monkeypatch.setenv(f"{scheme}_proxy", proxy.root.replace("//", "//me:p%40ssword-1@"))
    answers = harness.run(TASK, repeats=1, retries=0, **elsewhere).answers()
    assert proxy.received[-1].headers["proxy-authorization"] == wanted
    assert answers == (["Hello."] if scheme == "http" else [])  # this proxy opens no tunnel


def test_a_dropped_connection_is_named(serve, reach):
    def script(received):
        raise ConnectionResetError

    call = harness.run(TASK, repeats=1, retries=0, **reach(serve(script).root)).records[0]
    assert (call["status"], call["error"].partition(": ")[2]) == ("unreachable", "it closed the connection.")


def test_only_the_runner_retries(serve, reach):
    server = serve(lambda received: error(500, "down"))
    harness.run(TASK, repeats=1, retries=0, **reach(server.root))
    assert len(server.received) == 1


def test_tools_cache_headers_and_ids_are_read_alike(serve, reach):
    reply = completion("Done.", id="chat-7")
    reply["choices"][0]["message"]["tool_calls"] = [{"function": {"name": "look", "arguments": '{"a": 1}'}}]
    server = serve(lambda received: (200, reply, {"X-Cache": "HIT"}))
    (call,) = harness.run(TASK, repeats=1, **reach(server.root)).calls()
    assert (str(call.tool_calls[0]), call.completion_id, call.cached) == ('look({"a":1})', "chat-7", True)


@pytest.mark.parametrize("path", ["", "/openai/deployments/d", "/openai/deployments/d/chat/completions"])
def test_azures_dated_api_takes_its_key_as_api_key(serve, monkeypatch, path):
    server = serve()
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{server.root}{path}?api-version=2024-10-21")
    harness.run(TASK, "azure:d", 1)
    openai.AzureOpenAI(azure_endpoint=server.root, api_version="2024-10-21").chat.completions.create(
        model="d", messages=[]
    )
    ours, theirs = server.received
    assert (ours.path, ours.headers["api-key"]) == (theirs.path, theirs.headers["api-key"])


def test_an_address_keeps_its_api_version(serve):
    server = serve()
    harness.run(TASK, "m", 1, base_url=f"{server.url}?api-version=2025-04-01-preview")
    assert server.received[0].path == "/v1/chat/completions?api-version=2025-04-01-preview"


def test_an_entra_token_is_a_bearer(serve, monkeypatch):
    server = serve()
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.root)
    monkeypatch.delenv("AZURE_OPENAI_API_KEY")
    monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", "entra-token")
    harness.run(TASK, "azure:d", 1)
    sent = server.received[0].headers
    assert (sent["authorization"], sent.get("api-key")) == ("Bearer entra-token", None)


@pytest.mark.parametrize("kind", [openai.AzureOpenAI, openai.AsyncAzureOpenAI])
def test_a_users_client_signs_each_call_itself(serve, monkeypatch, kind):
    def script(received):
        echo = f"{received.headers['authorization']} {received.headers['x-desk']}"
        return echo if received.number else error(500, echo)

    monkeypatch.delenv("OPENAI_CUSTOM_HEADERS")
    server, tokens = serve(script), (f"entra-token-{number}" for number in range(9))
    place = {"azure_endpoint": server.root, "api_version": "2024-10-21", "default_headers": {"X-Desk": "desk-1234"}}
    own = kind(azure_ad_token_provider=lambda: next(tokens), **place)
    for _ in range(2):  # the client is left open
        trace = harness.run(TASK, harness.client(own, "d"), 1, header={"X-More": "1"}, reasoning_effort="low")
        assert trace.answers() == ["Bearer [redacted] [redacted]"]
    assert [got.headers["authorization"] for got in server.received] == [f"Bearer entra-token-{n}" for n in range(3)]
    last = server.received[-1]
    assert last.path == "/openai/deployments/d/chat/completions?api-version=2024-10-21"
    assert (last.body["max_completion_tokens"], last.body["reasoning_effort"], last.headers["x-more"]) == (
        20,
        "low",
        "1",
    )
    assert b"entra-token" not in stored() and b"HTTP 500" in stored()


def test_a_users_key_is_hidden_in_errors_too(serve, monkeypatch):
    monkeypatch.delenv("OPENAI_CUSTOM_HEADERS")
    server = serve(lambda received: error(400, f"No {received.headers['api-key']} via {received.headers['x-token']}"))
    place = {"azure_endpoint": server.root, "api_version": "2024-10-21", "default_headers": {"X-Token": "token-123"}}
    trace = harness.run(TASK, harness.client(openai.AzureOpenAI(api_key="own-key-1", **place), "d"), 1)
    assert "No [redacted] via [redacted]" in trace.records[0]["error"]


def test_a_client_that_cannot_sign_in_stops_the_run(serve):
    def no_token():
        raise RuntimeError("run az login")

    with pytest.raises(harness.RunStopped, match="run az login"):
        harness.run(TASK, harness.client(openai.OpenAI(base_url=serve().url, api_key=no_token), "m"), 40)


def test_a_client_is_named_on_the_command_line_and_again_for_a_check(serve, monkeypatch):
    monkeypatch.delenv("OPENAI_CUSTOM_HEADERS")
    server = serve()
    made = f"harness.client(openai.OpenAI(base_url={server.url!r}, api_key='own-key-1'), 'm')"
    Path("bank.py").write_text(f"import harness, openai\nmodel = {made}\n")
    harness.baseline(SUITE, "python:bank.py:model")
    assert main(["check", "baseline.json"]) == 2
    assert main(["check", "baseline.json", "--model", "python:bank.py:model"]) == 0
    assert {got.headers["authorization"] for got in server.received} == {"Bearer own-key-1"}


def test_the_light_route_does_not_load_openai(serve):
    code = f"import harness, sys; harness.run({TASK}, 'm', 1, base_url={serve().url!r}); print('openai' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "False"
