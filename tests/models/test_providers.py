"""Hosted providers, played by loopback servers that follow their documented replies."""

import socket
import ssl
import sys
from urllib.parse import parse_qs

import pytest
import trustme
from scripted import ScriptedServer, completion, error

import harness
from harness import InputError
from harness.models.providers import PROVIDERS

TASK = {"prompts": ["Hi"], "max_tokens": 20}
ROUTES = {
    "openai": ("/chat/completions", "max_completion_tokens"),
    "azure": ("/openai/v1/chat/completions", "max_completion_tokens"),
    "anthropic": ("/v1/chat/completions", "max_tokens"),
    "gemini": ("/v1beta/openai/chat/completions", "max_tokens"),
    "groq": ("/openai/v1/chat/completions", "max_completion_tokens"),
    "vllm": ("/v1/chat/completions", "max_tokens"),
}

pytestmark = pytest.mark.usefixtures("every_key_is_set")


def run(monkeypatch, server, kind, repeats=1, task=TASK, **options):
    monkeypatch.setenv(PROVIDERS[kind].url_variable, server.root)
    return harness.run(task, f"{kind}:some/model:v1", repeats, **options)


@pytest.mark.parametrize("kind", ROUTES)
def test_each_provider_gets_its_route_and_only_its_own_key(serve, monkeypatch, kind):
    server = serve()
    trace = run(monkeypatch, server, kind)
    (received,) = server.received
    route, cap = ROUTES[kind]
    assert (received.path, received.body["model"], received.body[cap]) == (route, "some/model:v1", 20)
    assert received.headers["authorization"] == f"Bearer secret-of-{kind}"
    assert {value.split()[-1] for value in received.headers.values() if "secret" in value} == {f"secret-of-{kind}"}
    assert trace.answers() == ["Hello."] and b"secret" not in trace.path.read_bytes()


@pytest.mark.parametrize("model", ["anything", "openai:anything", "groq:anything"])
def test_no_key_follows_a_base_url_unless_it_is_named(serve, monkeypatch, model):
    server = serve()
    harness.run(TASK, model, 1, base_url=server.url)
    assert "secret" not in str(server.received[0].headers)
    monkeypatch.setenv("MINE", "my-own-key")
    harness.run(TASK, model, 1, base_url=server.url, api_key_env="MINE")
    assert "secret" not in str(server.received[1].headers)
    assert server.received[1].headers["authorization"] == "Bearer my-own-key"


def test_the_request_is_the_one_that_openais_own_client_sends(serve, monkeypatch):
    import openai

    monkeypatch.delenv("OPENAI_CUSTOM_HEADERS")
    server = serve()
    task = TASK | {"system_prompt": "Zo\u00eb", "top_p": 0.5, "top_logprobs": 2, "output_schema": {"type": "object"}}
    request = run(monkeypatch, server, "openai", task=task).records[0]["request"]
    with openai.OpenAI(http_client=openai.DefaultHttpxClient(trust_env=False)) as client:
        client.chat.completions.create(
            model="some/model:v1", max_completion_tokens=request.pop("max_tokens"), **request
        )
    ours, theirs = server.received
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    assert ours.headers["x-stainless-lang"] == "python"
    for header in ("authorization", "content-type", "openai-organization", "openai-project"):
        assert ours.headers[header] == theirs.headers[header]


def test_the_systems_proxy_carries_calls_to_other_computers(serve, monkeypatch):
    proxy = serve()
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", proxy.root)
    # Another loopback address, on the proxy's own port, stands in for another computer.
    url = f"http://127.0.0.2:{proxy.server_port}/v1"
    assert harness.run(TASK, "m", 1, base_url=url).answers() == ["Hello."]
    assert proxy.received[0].path == f"{url}/chat/completions"


def test_a_server_with_an_untrusted_certificate_gets_no_key(monkeypatch, tmp_path):
    authority = trustme.CA()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    server = ScriptedServer()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.root = server.root.replace("http", "https")
    with server:
        assert "certificate" in run(monkeypatch, server, "groq", retries=0).records[0]["error"].lower()
        assert not server.received
        if sys.platform == "linux":  # elsewhere the system's store cannot be changed from the environment
            authority.cert_pem.write_to_path(tmp_path / "roots.pem")
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "roots.pem"))
            assert run(monkeypatch, server, "groq").answers() == ["Hello."]


def test_an_endless_reply_is_refused(serve, monkeypatch):
    monkeypatch.setattr("harness.models.connection.MOST_REPLY_BYTES", 1000)
    assert run(monkeypatch, serve(lambda received: "x" * 2000), "vllm").records[0]["status"] == "cut_off"


def test_a_redirect_is_not_followed(serve, monkeypatch):
    elsewhere = serve()
    trace = run(monkeypatch, serve(lambda received: (307, {}, {"location": elsewhere.url})), "groq")
    assert not elsewhere.received and not trace.answers()


def test_an_echoed_key_never_reaches_the_trace(serve, monkeypatch):
    def script(received):
        key = received.headers["authorization"]
        return [error(500, key), (200, key.encode(), {}), f"Your key is {key}"][received.number]

    trace = run(monkeypatch, serve(script), "groq")
    assert trace.path.read_bytes().count(b"[redacted]") == 3 and b"secret" not in trace.path.read_bytes()


def test_a_key_in_an_address_or_a_missing_key_is_refused(serve, monkeypatch):
    root = serve().root
    for url in (root.replace("//", "//me:hunter2@"), f"{root}?key=hunter2"):
        with pytest.raises(InputError) as refusal:
            harness.run(TASK, "m", base_url=url)
        assert "hunter2" not in str(refusal.value)
    monkeypatch.delenv("GROQ_API_KEY")
    with pytest.raises(InputError, match="Set GROQ_API_KEY"):
        harness.run(TASK, "groq:m")


def test_a_run_talks_to_its_model_alone(serve, monkeypatch):
    server, proxy, reached = serve(), serve(), set()
    monkeypatch.setenv("HTTP_PROXY", proxy.root)
    connect = socket.socket.connect
    monkeypatch.setattr(socket.socket, "connect", lambda self, to: reached.add(to) or connect(self, to))
    harness.run(TASK, "m", 3, base_url=server.url)
    assert (server.server_address in reached, proxy.received) == (True, [])
    assert {address[0] for address in reached} == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("kind", "setting", "body"),
    [
        ("anthropic", "temperature", {"error": {"message": "`temperature` is deprecated for this model."}}),
        ("openai", "temperature", {"error": {"message": "Unsupported value: 'temperature'", "param": "temperature"}}),
        ("gemini", "seed", [{"error": {"code": 400, "message": 'Unknown name "seed": Cannot find field.'}}]),
    ],
)
def test_a_rejected_setting_is_dropped_and_reported(serve, monkeypatch, kind, setting, body):
    server = serve(lambda received: (400, body, {}) if setting in received.body else "fine")
    trace = run(monkeypatch, server, kind, 12, retries=0)
    assert trace.answers() == ["fine"] * 12
    assert all("rejected" in call["ignored"][setting] for call in trace)
    for summary in (trace, harness.drift(trace)):
        assert f"{setting} on {kind}:some/model:v1: rejected" in str(summary)


def test_a_setting_known_to_be_ignored_is_reported(serve, monkeypatch):
    assert "seed on anthropic:some/model:v1: not supported" in str(run(monkeypatch, serve(), "anthropic"))


def test_the_other_token_cap_is_tried(serve):
    refusal = error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    server = serve(lambda received: refusal if "max_tokens" in received.body else "fine")
    assert harness.run(TASK, "m", 4, base_url=server.url).answers() == ["fine"] * 4
    assert server.received[-1].body["max_completion_tokens"] == 20


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_thinking_is_kept_apart(serve, monkeypatch, field):
    reply = {"choices": [{"message": {"content": "42", field: "Let me see."}, "finish_reason": "stop"}]}
    call = run(monkeypatch, serve(lambda received: reply), "vllm").records[0]
    assert (call["response"], call["reasoning"]) == ("42", "Let me see.")


@pytest.fixture
def iam(serve, monkeypatch):
    server = serve(lambda received: {"access_token": f"iam-token-{received.number}", "expires_in": server.lifetime})
    server.lifetime = 3600
    monkeypatch.setenv("WATSONX_IAM_URL", f"{server.root}/identity/token")
    monkeypatch.setenv("WATSONX_PROJECT_ID", "project-1")
    return server


def test_watsonx_uses_its_route_and_renews_an_expired_token_once(serve, monkeypatch, iam):
    def script(received):
        if received.number >= 4 and received.headers["authorization"] == "Bearer iam-token-0":
            return 401, {"errors": [{"code": "authentication_token_expired", "message": "expired"}]}, {}
        return completion("fine", model_id="granite", model_version="1.2")

    server = serve(script)
    trace = run(monkeypatch, server, "watsonx", 12, concurrency=4)
    assert trace.answers() == ["fine"] * 12 and len(iam.received) == 2
    grant = "urn:ibm:params:oauth:grant-type:apikey"
    assert parse_qs(iam.received[0].raw.decode()) == {"apikey": ["secret-of-watsonx"], "grant_type": [grant]}
    first = server.received[0]
    assert first.path == "/ml/v1/text/chat?version=2026-11-12"
    assert (first.body["model_id"], first.body["project_id"]) == ("some/model:v1", "project-1")
    assert "secret" not in str(first.headers) and b"iam-token" not in trace.path.read_bytes()
    assert trace.records[0]["reported_model"] == "granite"


def test_watsonx_renews_before_expiry_and_stops_on_a_bad_key(serve, monkeypatch, iam):
    iam.lifetime = 0
    run(monkeypatch, serve(), "watsonx", 3, concurrency=1)
    assert len(iam.received) == 3
    iam.script = lambda received: (400, {"errorMessage": "Provided API key could not be found."}, {})
    with pytest.raises(harness.RunStopped, match="unauthorized"):
        run(monkeypatch, serve(), "watsonx", 3, concurrency=1)


def test_watsonx_on_premises_signs_in_at_its_own_address(serve, monkeypatch):
    server = serve(lambda received: {"token": "zen-token-1"} if "authorize" in received.path else "fine")
    monkeypatch.delenv("WATSONX_IAM_URL")
    monkeypatch.setattr("harness.models.watsonx._IAM_URL", (cloud := serve()).root)
    monkeypatch.setenv("WATSONX_PROJECT_ID", "project-1")
    with pytest.raises(InputError, match="WATSONX_USERNAME"):
        run(monkeypatch, server, "watsonx")
    monkeypatch.setenv("WATSONX_USERNAME", "me")
    assert run(monkeypatch, server, "watsonx").answers() == ["fine"]
    sign_in, chat = server.received
    assert (sign_in.path, sign_in.body) == (
        "/icp4d-api/v1/authorize",
        {"username": "me", "api_key": "secret-of-watsonx"},
    )
    assert chat.headers["authorization"] == "Bearer zen-token-1" and not cloud.received


SCHEMA = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}


@pytest.mark.parametrize("kind", ["openai", "azure", "groq"])
def test_a_schema_is_strict_or_said_not_to_be(serve, monkeypatch, kind):
    server = serve(lambda received: '{"a": 1}')
    assert "strict" not in str(run(monkeypatch, server, kind, task=TASK | {"output_schema": SCHEMA}))
    assert "without `strict`" in str(
        run(monkeypatch, server, kind, task=TASK | {"output_schema": SCHEMA | {"required": []}})
    )
    closed, optional = (got.body["response_format"]["json_schema"] for got in server.received)
    assert (closed["strict"], closed["schema"]) == (True, SCHEMA | {"additionalProperties": False})
    assert "strict" not in optional


def test_a_schema_that_is_refused_as_strict_is_still_sent(serve, monkeypatch):
    refusal = error(400, "Invalid schema for response_format 'answer': 'uniqueItems' is not permitted.")
    server = serve(lambda received: refusal if b"strict" in received.raw else '{"a": 1}')
    assert "without `strict`" in str(run(monkeypatch, server, "openai", task=TASK | {"output_schema": SCHEMA}))
    assert server.received[-1].body["response_format"]["json_schema"]["schema"] == SCHEMA


@pytest.mark.parametrize(("written", "status"), [('{"b": 1}', "ok"), ('```json\n{"a": 1}\n```', "cut_off")])
def test_a_miss_that_groq_reports_counts_against_the_model(serve, monkeypatch, written, status):
    miss = error(
        400, "Generated JSON does not match the schema.", code="json_validate_failed", failed_generation=written
    )
    (call,) = run(monkeypatch, serve(lambda received: miss), "groq", task=TASK | {"output_schema": SCHEMA}).calls()
    assert (call.status, call.response, bool(call.passed)) == (status, written, False)


def gemini_limit(quota):
    details = [{"violations": [{"quotaId": f"GenerateRequests{quota}PerProjectPerModel"}]}, {"retryDelay": "0.05s"}]
    return 429, [{"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "details": details}}], {}


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        ("anthropic", error(400, "Your credit balance is too low to access the API.")),
        ("gemini", gemini_limit("PerDay")),
    ],
)
def test_an_empty_account_stops_the_run(serve, monkeypatch, kind, reply):
    server = serve(lambda received: reply)
    with pytest.raises(harness.RunStopped, match="quota_exhausted"):
        run(monkeypatch, server, kind, 16, concurrency=1)
    assert len(server.received) == 1


def test_geminis_wait_is_read_from_the_body(serve, monkeypatch):
    server = serve(lambda received: "fine" if received.number else gemini_limit("PerMinute"))
    assert run(monkeypatch, server, "gemini").records[0]["attempts"][0]["waited_s"] == 0.05


def test_anthropics_cap_on_temperature_is_reported(serve, monkeypatch):
    trace = run(monkeypatch, serve(), "anthropic", temperature=[1, 1.5])
    assert [call.ignored.get("temperature") for call in trace.calls()] == [None, "this provider caps it at 1"]


def test_logprobs_that_are_forbidden_are_dropped(serve, monkeypatch):
    refusal = error(403, "You are not allowed to request logprobs from this model")
    server = serve(lambda received: refusal if "logprobs" in received.body else "fine")
    assert run(monkeypatch, server, "openai", 3, task=TASK | {"top_logprobs": 2}).answers() == ["fine"] * 3


@pytest.mark.parametrize(
    ("loaded", "status"), [([], "ok"), ([{"name": "m:1", "context_length": 2048}], "prompt_too_long")]
)
def test_ollama_has_only_the_context_that_it_reports(serve, monkeypatch, loaded, status):
    routes = {"/api/tags": {"models": [{"name": "m:1", "digest": "d"}]}, "/api/ps": {"models": loaded}}
    long = completion("fine", usage={"prompt_tokens": 10, "completion_tokens": 3000})
    monkeypatch.setenv("OLLAMA_HOST", serve(lambda received: routes.get(received.path, long)).root)
    assert harness.run(TASK, "ollama:m:1", 1).records[0]["status"] == status
