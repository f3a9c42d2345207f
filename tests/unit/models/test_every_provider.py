"""Each provider can be named, and gets the client's credentials only."""

import importlib.util
import json
import struct
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from agentls.config.settings import Settings
from agentls.models.endpoint import find_endpoint
from agentls.models.known import PROVIDERS
from agentls.models.names import parse_name
from agentls_protocol.errors import AgentlsError
from tests.support.model_server import Answer
from tests.support.providers import KEY
from tests.unit.models.kit import results_for, user_says

BEDROCK = "bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0"
NAMES = {"bedrock-mantle": "openai.gpt-5.4", "snowflake": "claude-sonnet-4-6"}
needs_boto = pytest.mark.skipif(not importlib.util.find_spec("boto3"), reason="no extra `bedrock`")


async def test_each_provider_holds_a_round_of_calls(ask, model, monkeypatch, tmp_path):
    login = {"tokens": {"access_token": KEY, "account_id": "me"}}
    (tmp_path / "auth.json").write_text(json.dumps(login))
    for prefix, provider in PROVIDERS.items():
        if prefix == "local" or provider.dialect == "bedrock":
            continue
        if provider.extra and not importlib.util.find_spec("boto3"):
            continue
        ask.env = {provider.url_variable: model.url, "CODEX_HOME": str(tmp_path)}
        for variable in provider.key_variables[:1]:
            ask.env[variable] = KEY
            monkeypatch.setenv(variable, "the-daemons-key")
        name = f"{prefix}:{NAMES.get(prefix, 'some/model')}"
        model.play([Answer("Looking.", [("view_file", {"path": "a"})], "Hmm."), "Done."])
        first = await ask(name)
        second = await ask(name, user_says("hello"), first.message, *results_for(first))
        sent = model.requests[1]
        assert (second.message.text, sent.results) == ("Done.", ["contents"]), prefix
        assert KEY in str(sent.headers) and "daemons" not in str(sent.headers), prefix
        assert sent.path.startswith(provider.path), prefix


@pytest.mark.parametrize(
    ("name", "env", "expected"),
    [
        ("groq:m", {}, "set GROQ_API_KEY"),
        ("groq:m", {"GROQ_API_KEY": "k"}, "https://api.groq.com/openai/v1"),
        ("azure:m", {"AZURE_OPENAI_API_KEY": "k"}, "set AZURE_OPENAI_ENDPOINT"),
        ("azure:m", {"AZURE_OPENAI_ENDPOINT": "https://a.test/"}, "https://a.test/openai/v1"),
        ("snowflake:m", {"SNOWFLAKE_ACCOUNT": "a.test/#"}, "set SNOWFLAKE_ACCOUNT"),
        ("bedrock:m", {}, "set AWS_REGION"),
        ("bedrock:m", {"AWS_DEFAULT_REGION": "eu-west-1"}, "AWS_ACCESS_KEY_ID"),
        (
            "gateway/anthropic:m",
            {"PAIG_API_KEY": "pylf_v1_eu_x"},
            "-eu.pydantic.dev/proxy/anthropic",
        ),
        ("openai-codex:m", {}, "codex login"),
    ],
)
def test_an_address_is_found_or_what_is_missing_is_named(name, env, expected):
    try:
        found = find_endpoint(parse_name(name, Settings()), env).url
    except AgentlsError as error:
        found = error.message
    assert expected in found


async def test_a_name_that_the_provider_cannot_have_is_explained(ask):
    error = await ask.failure("openrouter:qwen3")
    assert error.kind == "bad_config" and "prefixed" in error.message


async def test_a_missing_extra_is_named(ask, model, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    ask.env = {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": model.url, "AWS_BEARER_TOKEN_BEDROCK": KEY}
    assert "agentls[bedrock]" in (await ask.failure(BEDROCK)).message


def frame(kind, payload):
    """One message of AWS's binary event stream."""
    fields = {b":event-type": kind.encode(), b":message-type": b"event"}
    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
        for name, value in fields.items()
    )
    body = json.dumps(payload).encode()
    start = struct.pack(">II", len(headers) + len(body) + 16, len(headers))
    message = start + struct.pack(">I", zlib.crc32(start)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))


class Converse(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.logins.append(self.headers["Authorization"])
        usage = {"inputTokens": 12, "outputTokens": 3, "totalTokens": 15}
        events = {
            "messageStart": {"role": "assistant"},
            "contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": "Hello."}},
            "contentBlockStop": {"contentBlockIndex": 0},
            "messageStop": {"stopReason": "end_turn"},
            "metadata": {"usage": usage, "metrics": {"latencyMs": 1}},
        }
        too_long = b"too much" in body
        self.send_response(400 if too_long else 200)
        self.send_header("x-amzn-errortype", "ValidationException")
        self.end_headers()
        if too_long:
            self.wfile.write(b'{"message": "Input is too long for requested model."}')
        else:
            self.wfile.write(b"".join(frame(*event) for event in events.items()))


@needs_boto
async def test_bedrock_signs_with_the_clients_credentials(ask, monkeypatch, tmp_path):
    for variable in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "BEARER_TOKEN_BEDROCK", "PROFILE"):
        monkeypatch.setenv(f"AWS_{variable}", "the-daemons")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/config").write_text("[profile work]\nregion = eu-west-1\n")
    keys = "[work]\naws_access_key_id = FILED\naws_secret_access_key = s\n"
    (tmp_path / ".aws/credentials").write_text(keys)
    with ThreadingHTTPServer(("127.0.0.1", 0), Converse) as server:
        server.logins = []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        for env, login in [
            ({"AWS_BEARER_TOKEN_BEDROCK": KEY}, [f"Bearer {KEY}"]),
            ({"AWS_ACCESS_KEY_ID": "MINE", "AWS_SECRET_ACCESS_KEY": "s"}, ["Credential=MINE/"]),
            ({"AWS_PROFILE": "work", "HOME": str(tmp_path)}, ["Credential=FILED/", "/eu-west-1/"]),
        ]:
            ask.env = env | {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": url}
            reply = await ask(BEDROCK)
            assert (reply.message.text, reply.usage.input_tokens) == ("Hello.", 12)
            assert reply.usage.cost and all(piece in server.logins[-1] for piece in login)
        assert (await ask.failure(BEDROCK, user_says("too much"))).kind == "context_overflow"
        server.shutdown()
