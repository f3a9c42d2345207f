"""Our SDK clients and transport change a request's cost, and nothing else."""

import json
import ssl
import subprocess

import pytest
from google.genai import Client
from openai import AsyncOpenAI

from agentls.models.providers import google, openai
from agentls.models.types import Message
from tests.support.model_server import Answer, ModelServer
from tests.support.programs import program
from tests.support.providers import COMPATIBLE, GEMINI, RESPONSES, VERTEX, provider_env
from tests.unit.models.kit import PDF, PNG, results_for, user_says


@pytest.mark.parametrize("name", [COMPATIBLE, RESPONSES, GEMINI, VERTEX])
async def test_the_plain_sdk_sends_the_same_json(ask, model, monkeypatch, name):
    calls = [("view_file", {"snake_case": {"inner_key": [1, None]}}), ("view_file", {})]
    model.play([Answer("Looking é", calls, "Hm")], default="ok")
    first = await ask(name)
    history = [
        user_says("Look", PNG, PDF),
        first.message,
        *results_for(first, attachments=(PNG,)),
        Message("assistant", "Seen"),
        user_says("More"),
    ]
    await ask(name, *history)
    monkeypatch.setattr(openai, "_Client", AsyncOpenAI)
    monkeypatch.setattr(google, "_Client", Client)
    ask.settings["retries"]["attempts"] = 1  # Other settings build another client.
    await ask(name, *history)
    _, ours, plain = model.requests
    assert ours.port != plain.port
    # Google takes both spellings, and its SDK mixes them.
    spelled = plain.text.replace("mime_type", "mimeType").replace("inline_data", "inlineData")
    assert ours.json == json.loads(spelled)


@pytest.mark.parametrize(
    ("host", "trusted", "accepted"),
    [("127.0.0.1", True, True), ("127.0.0.1", False, False), ("127.0.0.2", True, False)],
)
async def test_a_certificate_must_be_trusted_and_name_the_host(
    ask, tmp_path, host, trusted, accepted
):
    pem, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    command = [program("openssl"), *make.split(), f"subjectAltName=IP:{host}"]
    subprocess.run([*command, "-out", pem, "-keyout", key], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem, key)
    model = ModelServer(["private"])
    model.socket = tls.wrap_socket(model.socket, server_side=True)
    with model:
        ask.env = provider_env(model.url.replace("http:", "https:"))
        ask.env |= {"SSL_CERT_FILE": str(pem)} if trusted else {}
        if accepted:
            assert (await ask(COMPATIBLE)).message.text == "private"
        else:
            assert "CERTIFICATE_VERIFY_FAILED" in (await ask.failure(COMPATIBLE)).message
            assert not (ask.retries or ask.broken or model.requests)
