"""Names, addresses and credentials. Only the client's environment and the user's entries count."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from agentls.config.settings import Settings
from agentls.models import pool
from agentls.models.endpoint import find_endpoint
from agentls.models.names import parse_name
from agentls.models.types import Request
from agentls.system.network import proxy_for
from agentls_protocol.errors import AgentlsError
from tests.support.model_server import ModelServer
from tests.support.providers import ANTHROPIC, COMPATIBLE, KEY, OLLAMA, VERTEX, provider_env
from tests.unit.models.kit import each_provider, user_says


def endpoint(name, **env):
    return find_endpoint(parse_name(name, Settings()), env)


@pytest.fixture
def trap(monkeypatch):
    """Fills this process's environment, as the daemon's may be, with another client's values."""
    with ModelServer() as server:
        address = server.url.removeprefix("http://")
        secrets = ["GOOGLE_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"]
        env = {
            **provider_env(server.url, "daemon-secret"),
            **dict.fromkeys([*secrets, "GOOGLE_CLOUD_QUOTA_PROJECT"], "daemon-secret"),
            **dict.fromkeys(["GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"], "daemon-secret"),
            **dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"], server.url),
            **dict.fromkeys(["GCE_METADATA_HOST", "GCE_METADATA_IP"], address),
            "OPENAI_CUSTOM_HEADERS": "x-team: daemon-secret",
            "ANTHROPIC_CUSTOM_HEADERS": "x-team: daemon-secret",
        }
        for variable, value in env.items():
            monkeypatch.setenv(variable, value)
        contacts = []
        server.verify_request = lambda request, client: contacts.append(client)
        yield server
        assert not contacts


@each_provider
@pytest.mark.parametrize("has_key", [True, False])
async def test_the_daemons_own_environment_is_never_used(ask, model, trap, name, has_key):
    if not has_key:
        ask.env = {variable: v for variable, v in ask.env.items() if not variable.endswith("KEY")}
    if name == VERTEX and not has_key:
        assert "gcloud auth" in (await ask.failure(name)).message
        return
    model.play(["ok"])
    await ask(name)
    sent = model.requests[0]
    assert "daemon-secret" not in f"{sent.path} {sent.headers} {sent.text}"
    assert (KEY in str(sent.headers)) == has_key


async def test_two_clients_keep_their_own_keys(ask, model):
    model.play([], default="ok")
    for key in ("first-key", "second-key", "first-key"):
        ask.env = provider_env(model.url, f" {key}\r\n")
        await ask(COMPATIBLE)
        assert model.requests[-1].headers["authorization"] == f"Bearer {key}"


async def test_an_entry_names_a_compatible_endpoint_and_its_own_key(ask, model):
    ask.env["LAB_KEY"] = "lab-key"
    ask.settings["models"] = {
        "lab": {"model": "qwen3:8b", "base_url": f"{model.url}/v1/", "api_key_env": "LAB_KEY"},
        "open": {"model": ANTHROPIC, "base_url": f"{model.url}/v1"},
    }
    model.play([], default="ok")
    await ask("lab")
    await ask("open")
    lab, keyless = model.requests
    assert (lab.path, lab.json["model"]) == ("/v1/chat/completions", "qwen3:8b")
    assert lab.headers["authorization"] == "Bearer lab-key"
    assert keyless.path == "/v1/messages"
    assert KEY not in str(keyless.headers), "the provider's key is not for another address"

    del ask.env["LAB_KEY"]
    assert "LAB_KEY" in (await ask.failure("lab")).message


async def test_a_login_in_the_url_is_sent_but_never_shown(ask, model):
    ask.env = {"OLLAMA_BASE_URL": model.url.replace("//", "//ann:p%40ssword@")}
    error = await ask.failure(OLLAMA)
    login = base64.b64encode(b"ann:p@ssword").decode()
    assert model.requests[0].headers["authorization"] == f"Basic {login}"
    assert "ssword" not in error.message


async def test_the_clients_proxy_is_used(ask, model):
    ask.env = {"OPENAI_BASE_URL": "http://model.invalid/v1", "http_proxy": model.url}
    model.play(["ok"])
    await ask(COMPATIBLE)
    assert model.requests[0].path == "http://model.invalid/v1/chat/completions"


@pytest.mark.parametrize(
    ("url", "proxied"),
    [
        ("https://api.example.invalid", True),
        ("https://a.inside.invalid", False),
        ("http://localhost:11434", False),
        ("http://[::1]:80", False),
    ],
)
def test_loopback_and_no_proxy_go_direct(url, proxied):
    env = {"ALL_PROXY": "proxy.invalid:3128", "NO_PROXY": "x.invalid, .inside.invalid"}
    assert proxy_for(url, env) == ("http://proxy.invalid:3128" if proxied else None)


@pytest.mark.parametrize(
    ("env", "kind", "cause"),
    [
        ({}, "provider_auth", "set OPENAI_API_KEY"),
        ({"OPENAI_API_KEY": "“pasted”"}, "provider_auth", "not printable ASCII"),
        ({"OPENAI_BASE_URL": "localhost:8080"}, "bad_config", "OPENAI_BASE_URL"),
        ({"OPENAI_BASE_URL": "http://localhost:port"}, "bad_config", "OPENAI_BASE_URL"),
    ],
)
def test_a_bad_variable_is_named(env, kind, cause):
    with pytest.raises(AgentlsError, match=cause) as caught:
        endpoint(COMPATIBLE, **env)
    assert caught.value.kind == kind


async def test_certificates_that_cannot_be_loaded(ask, model, tmp_path):
    ask.env = provider_env(model.url.replace("http", "https"))
    ask.env["SSL_CERT_FILE"] = str(tmp_path / "missing.pem")
    assert "SSL_CERT_FILE" in (await ask.failure(COMPATIBLE)).message


@pytest.mark.parametrize(
    ("typed", "provider", "model_name"),
    [
        (" Anthropic : claude-x ", "anthropic", "claude-x"),
        ("ollama:qwen3:8b", "ollama", "qwen3:8b"),
        ("LOCAL", "local", "1.7b"),
        ("local:135M", "local", "135m"),
        ("local:~/My Models/a.GGUF", "local", "~/My Models/a.GGUF"),
    ],
)
def test_names_as_people_type_them(typed, provider, model_name):
    name = parse_name(typed, Settings())
    assert (name.provider, name.model) == (provider, model_name)


@pytest.mark.parametrize(
    ("typed", "kind", "advice"),
    [
        (None, "no_model", "AGENTLS_MODEL"),
        (" ", "no_model", "--model"),
        ("antropic:claude-x", "bad_config", "did you mean 'anthropic:claude-x'"),
        ("gpt-5", "bad_config", "PROVIDER:MODEL"),
        ("openai:", "bad_config", "PROVIDER:MODEL"),
        ("local:70b", "bad_config", "local:PATH.gguf"),
        ("openai:a\nb", "bad_config", "printable"),
        ("openai:" + "x" * 2000, "bad_config", "at most 1024"),
    ],
    ids=range(8),
)
def test_a_bad_name_says_what_to_write(typed, kind, advice):
    with pytest.raises(AgentlsError, match=advice) as caught:
        pool.check_model(typed, Settings())
    assert caught.value.kind == kind


async def test_a_model_that_left_the_pool_still_serves_its_turn(ask, model, monkeypatch):
    monkeypatch.setattr(pool, "MAX_MODELS", 1)
    model.play([], default="ok")
    first = await ask.get(COMPATIBLE)
    assert await ask.get(COMPATIBLE) is first
    await ask(OLLAMA)
    assert (await first.ask(Request("", [user_says("hi")]), ask)).message.text == "ok"
    assert await ask.get(COMPATIBLE) is not first


@pytest.mark.parametrize(
    ("location", "host"),
    [
        ("", "aiplatform.googleapis.com"),
        ("Europe-West4", "europe-west4-aiplatform.googleapis.com"),
        ("eu", "aiplatform.eu.rep.googleapis.com"),
    ],
)
def test_vertex_regions(location, host):
    found = endpoint(VERTEX, HOME="/h", GOOGLE_CLOUD_PROJECT="p", GOOGLE_CLOUD_LOCATION=location)
    assert found.url == f"https://{host}"
    assert found.account.credentials_file.startswith("/h/.config/gcloud/")


class TokenService(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        status, reply = self.server.replies.pop(0)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


@pytest.fixture
def tokens(ask, trap, tmp_path):
    """The replies of a token service that the client's service account names."""
    with HTTPServer(("127.0.0.1", 0), TokenService) as server:
        pem = rsa.generate_private_key(65537, 2048).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        account = {
            "type": "service_account",
            "project_id": "my-project",
            "client_email": "agent@example.invalid",
            "private_key": pem.decode(),
            "token_uri": f"http://127.0.0.1:{server.server_port}/token",
        }
        (tmp_path / "account.json").write_text(json.dumps(account), "utf-8-sig")
        ask.env |= {"PWD": str(tmp_path), "GOOGLE_APPLICATION_CREDENTIALS": "account.json"}
        ask.env["HTTPS_PROXY"] = trap.url
        server.replies = []
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server.replies
        server.shutdown()


async def test_vertex_signs_in_and_renews_its_token(ask, model, tokens):
    tokens += [(200, {"access_token": t, "expires_in": s}) for t, s in [("old", 1), ("new", 3600)]]
    ask.env["GOOGLE_CLOUD_LOCATION"] = "us-east1"
    model.play([], default="ok")
    for _ in range(3):
        await ask(VERTEX)
    sent = model.requests[0]
    assert sent.path.startswith(
        "/v1beta1/projects/my-project/locations/us-east1/publishers/google/"
    )
    assert [r.headers["authorization"][7:] for r in model.requests] == ["old", "new", "new"]
    assert "x-goog-api-key" not in sent.headers
    assert "daemon-secret" not in str(sent.headers)


async def test_vertex_credentials_that_are_refused(ask, tokens):
    tokens.append((400, {"error": "invalid_grant", "error_description": "Key revoked"}))
    error = await ask.failure(VERTEX)
    assert error.kind == "provider_auth"
    assert "Key revoked" in error.message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[]", "not a credentials file"),
        ("{", "not a credentials file"),
        ('{"type": "service_account"}', "not a credentials file"),
        ('{"type": "external_account"}', "type must be one of"),
    ],
)
async def test_vertex_credentials_that_cannot_be_used(ask, trap, tmp_path, text, cause):
    (tmp_path / "account.json").write_text(text)
    ask.env["GOOGLE_APPLICATION_CREDENTIALS"] = str(tmp_path / "account.json")
    assert cause in (await ask.failure(VERTEX)).message
