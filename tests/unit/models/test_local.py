"""The local model, on llama.cpp. The real checkpoint is the smallest one, from the hub."""

import asyncio
import importlib.util
import os
import socket
from pathlib import Path

import pytest

from agentls.config.locations import locate
from agentls.models.pool import Models
from agentls.models.setup.keys import SavedKeys
from tests.unit.models.kit import PNG, Asker, user_says

needs_extra = pytest.mark.skipif(
    not importlib.util.find_spec("xllamacpp"), reason="needs the extra `local`"
)
needs_download = pytest.mark.skipif(
    not os.environ.get("AGENTLS_TEST_DOWNLOAD"), reason="set AGENTLS_TEST_DOWNLOAD=1 (270 MB)"
)


def local_children():
    pids = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    return [int(p) for p in pids if b"models.local" in Path(f"/proc/{p}/cmdline").read_bytes()]


@needs_extra
@needs_download
async def test_the_model_is_downloaded_once_and_served_by_a_child(ask, tmp_path):
    passed_on = ("HF_HUB_", "HF_ENDPOINT", "SSL_CERT_", "HTTPS_PROXY", "https_proxy")
    ask.env = {name: value for name, value in os.environ.items() if name.startswith(passed_on)}
    ask.env["HOME"] = str(tmp_path)
    question = user_says("What is the capital of France?")
    first, second = await asyncio.gather(ask.get("local:135m"), ask.get("local:135m"))
    assert first is second
    assert (first.small, first.has_price, first.context_window) == (True, True, 8192)
    shares = [text.rpartition(" ")[2] for text in ask.statuses if text.startswith("Downloading")]
    assert (shares[0], shares[-1], shares.count("100%")) == ("0%", "100%", 1)

    reply = await ask("local:135m", question, tools=[], settings={"max_tokens": 12})
    assert "Paris" in reply.message.text
    assert reply.usage.cost == 0
    assert (await ask("local:135m", user_says("Hi", PNG), settings={"max_tokens": 1})).cut_off
    assert (await ask.failure("local:135m", user_says("word " * 9000))).kind == "context_overflow"
    (file,) = [path for path in tmp_path.rglob("*") if path.stat().st_size > 10**6]
    await ask.models.aclose()
    assert not local_children()

    # After a restart, as the user's own file, and with no network settings at all.
    again = Asker(Models(locate({"HOME": str(tmp_path)}), SavedKeys(tmp_path)), "")
    again.env = {}
    try:
        name = f"local:~/{file.relative_to(tmp_path)}"
        reply = await again(name, question, tools=[], settings={"max_tokens": 12, "temperature": 0})
        assert "Paris" in reply.message.text
        assert again.statuses == ["Loading the local model"]
        assert not (await again.get(name)).small
    finally:
        await again.models.aclose()


@needs_extra
@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "does not exist"), (b"<html>", "not a GGUF file"), (b"GGUF" + b"\0" * 9, "serve.log")],
)
async def test_a_bad_model_file_is_named(ask, tmp_path, content, cause):
    file = tmp_path / "my model.gguf"
    if content:
        file.write_bytes(content)
    message = (await ask.failure(f"local:{file}")).message
    assert cause in message
    assert str(file) in message
    assert not local_children()


@pytest.fixture
def hub(ask, tmp_path):
    """A port in place of the model hub."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        port.setblocking(False)
        url = f"http://127.0.0.1:{port.getsockname()[1]}"
        ask.env = {"HOME": str(tmp_path), "HF_ENDPOINT": url}
        yield port


@needs_extra
async def test_a_failed_download_names_the_cause(ask, hub):
    message = (await ask.failure("local")).message
    assert "Cannot download the local model HuggingFaceTB/SmolLM2-1.7B-Instruct" in message
    assert "refused" in message


@needs_extra
async def test_cancelling_stops_the_download(ask, hub):
    hub.listen()
    getting = asyncio.create_task(ask.get("local"))
    connection, _ = await asyncio.get_running_loop().sock_accept(hub)
    with connection:
        assert local_children()
        getting.cancel()
        await asyncio.wait([getting])
    assert not local_children()


async def test_without_the_extra_the_error_says_how_to_install_it(ask, hub, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "agentls[local]" in (await ask.failure("local")).message
