"""Who gets in over WebSocket."""

import asyncio
import ssl
import stat
import subprocess

import pytest
import websockets

from agentls_protocol.framing import MAX_MESSAGE_BYTES
from tests.daemon.clients import WebDaemon, pid_of
from tests.support.programs import program


async def refusal(url, **options):
    with pytest.raises(websockets.InvalidStatus) as refused:
        await websockets.connect(url, proxy=None, **options)
    return refused.value.response.status_code


async def test_no_token_a_wrong_token_and_a_foreign_origin_get_nothing(web):
    assert web.url.startswith("ws://127.0.0.1:")
    assert await refusal(web.url) == 401
    assert await refusal(f"{web.url}/?token={web.token}") == 401
    for wrong in ("", "x" * len(web.token), web.token[:-1], web.token + "x"):
        assert (
            await refusal(web.url, additional_headers={"Authorization": f"Bearer {wrong}"}) == 401
        )
        assert await refusal(web.url, subprotocols=["agentls", f"agentls.token.{wrong}"]) == 401
    for origin in ("https://other.example", "https://ide.example.other.example", "null"):
        assert await refusal(web.url, origin=origin, **web.bearer) == 403
    assert await refusal(web.url, origin="https://ide.example") == 401
    assert stat.S_IMODE(web.token_file.stat().st_mode) == 0o600
    assert web.token not in web.user.log


async def test_a_page_of_an_allowed_origin_gives_its_token_as_a_subprotocol(web, ws):
    options = {
        "origin": "https://IDE.example",
        "subprotocols": ["agentls", f"agentls.token.{web.token}"],
    }
    editor = await web.user.websocket_editor(ws, web.url, connect=options)

    assert editor.channel.socket.subprotocol == "agentls"
    assert await pid_of(editor)


async def test_connections_and_messages_are_limited(web, ws):
    first, second, *_ = [await web.editor(ws) for _ in range(4)]
    assert await refusal(web.url, **web.bearer) == 503

    # Only the header of a frame, which is refused before its body comes.
    length = (MAX_MESSAGE_BYTES + 1).to_bytes(8, "big")
    first.channel.socket.transport.write(b"\x81\xff" + length + b"mask")
    await first.channel.socket.wait_closed()

    assert first.channel.socket.close_code == 1009
    assert await pid_of(await web.editor(ws)) == await pid_of(second)


async def test_other_settings_are_refused_while_it_listens(web):
    result = await web.user.run("daemon", "start", "--origin", "https://other.example")

    assert result.returncode == 1 and "agentls daemon stop" in result.stderr
    assert await refusal(web.url, origin="https://other.example", **web.bearer) == 403


async def test_tls_and_faults_in_its_settings(own_user, ws, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    keyless = await own_user.run("daemon", "start", "--websocket", 0, "--certificate", certificate)
    assert keyless.returncode == 2 and str(certificate) in keyless.stderr
    async with await asyncio.start_server(lambda *_: None, "127.0.0.1", 0) as taken:
        port = taken.sockets[0].getsockname()[1]
        clash = await own_user.run("daemon", "start", "--websocket", port)
    assert clash.returncode == 2 and f"Cannot listen on 127.0.0.1:{port}" in clash.stderr
    (own_user.config_dir / "state/websocket-token").write_bytes(
        b"\xef\xbb\xbfmy-own-long-token\r\n"
    )

    flags = ["--websocket", 0, "--certificate", certificate, "--key", key]
    web = await WebDaemon.start(own_user, *flags)

    trust = ssl.create_default_context(cafile=certificate)
    headers = {"Authorization": "Bearer my-own-long-token"}
    assert await pid_of(await web.editor(ws, ssl=trust, additional_headers=headers))
    assert await refusal(web.url, ssl=trust) == 401
    with pytest.raises((websockets.InvalidMessage, ConnectionError)):
        await websockets.connect(web.url.replace("wss", "ws"), proxy=None)
