"""HTTP as servers really speak it, on the connections that need no proxy."""

import asyncio
import contextlib
import ssl
import subprocess

import httpx2
import pytest

from agentls.models import direct
from agentls.models.http import tls_context
from tests.support.programs import program

OK = b"HTTP/1.1 200 OK\r\n"
SIZED = OK + b"Content-Length: 5\r\n\r\nhello"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3;x=y\r\nllo\r\n"


class Server:
    """Answers each request with `reply`, and hangs up after it if told to."""

    def __init__(self, reply, hang_up):
        self.reply, self.hang_up = reply, hang_up
        self.connections = 0
        self.left = asyncio.Event()

    async def serve(self, reader, writer):
        self.connections += 1
        with contextlib.closing(writer), contextlib.suppress(EOFError, OSError):
            while await reader.readuntil(b"{}"):
                writer.write(self.reply)
                if self.hang_up:
                    writer.write_eof()
        self.left.set()

    async def post(self, **headers):
        return await self.pool.send("POST", self.url, headers, b"{}")

    async def fetch(self):
        return await (await self.post()).aread()


@contextlib.asynccontextmanager
async def serving(reply, *, hang_up=False, tls=None, env=None, stall=60):
    server = Server(reply, hang_up)
    async with await asyncio.start_server(server.serve, "127.0.0.1", 0, ssl=tls) as listener:
        url = f"{'https' if tls else 'http'}://127.0.0.1:{listener.sockets[0].getsockname()[1]}/v1"
        server.url = httpx2.URL(url)
        server.pool = direct.Direct(server.url, tls_context(url, env or {}), stall)
        try:
            yield server
        finally:
            await server.pool.aclose()


@pytest.mark.parametrize(
    ("reply", "hang_up", "connections"),
    [
        (SIZED, False, 1),
        (CHUNKED + b"0\r\nTrailer: x\r\n\r\n", False, 1),
        (b"HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n" + SIZED, False, 1),
        (OK + b"Connection: close\r\nContent-Length: 5\r\n\r\nhello", False, 2),
        (b"HTTP/1.0 200 OK\r\n\r\nhello", True, 2),
        (SIZED + SIZED, False, 2),
    ],
    ids=["sized", "chunked", "hints first", "closing", "until the end", "one too many"],
)
async def test_a_connection_is_used_again_only_when_that_is_safe(reply, hang_up, connections):
    async with serving(reply, hang_up=hang_up) as server:
        assert [await server.fetch(), await server.fetch()] == [b"hello", b"hello"]
        assert server.connections == connections


@pytest.mark.parametrize(
    "reply",
    [b"", b"SSH-2.0\r\n", OK, SIZED[:-1], CHUNKED, OK + b"X: y\r\n" * 100_000 + b"\r\n"],
    ids=["nothing", "not HTTP", "half a head", "short", "no last chunk", "endless head"],
)
async def test_a_broken_reply_is_an_error_and_frees_its_connection(monkeypatch, reply):
    monkeypatch.setattr(direct, "MAX_CONNECTIONS", 1)
    async with serving(reply, hang_up=True) as server:
        with pytest.raises(httpx2.RemoteProtocolError):
            await server.fetch()
        server.reply = SIZED
        assert await server.fetch() == b"hello"


async def test_many_long_replies_at_once_arrive_whole(monkeypatch):
    monkeypatch.setattr(direct, "READ_SECONDS", 0.0001)
    body = bytes(range(256)) * 4000
    async with serving(OK + b"Content-Length: %d\r\n\r\n%b" % (len(body), body)) as server:
        for _ in range(2):
            assert await asyncio.gather(*(server.fetch() for _ in range(10))) == [body] * 10
        assert server.connections == 10


async def test_a_stalled_reply_times_out():
    async with serving(CHUNKED, stall=0.05) as server:
        with pytest.raises(httpx2.ReadTimeout):
            await server.fetch()


async def test_closing_an_unfinished_reply_hangs_up():
    async with serving(CHUNKED) as server:
        await (await server.post()).aclose()
        await server.left.wait()
        assert server.connections == 1


async def test_a_header_cannot_add_a_line():
    async with serving(SIZED) as server:
        with pytest.raises(httpx2.LocalProtocolError):
            await server.post(key="a\r\nhost: b")
        assert not server.connections


@pytest.mark.parametrize(
    ("name", "trusted", "accepted"),
    [("127.0.0.1", True, True), ("127.0.0.1", False, False), ("127.0.0.2", True, False)],
)
async def test_a_certificate_must_be_trusted_and_name_the_host(tmp_path, name, trusted, accepted):
    pem, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    command = [program("openssl"), *make.split(), f"subjectAltName=IP:{name}"]
    subprocess.run([*command, "-out", pem, "-keyout", key], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem, key)
    async with serving(
        SIZED, tls=tls, env={"SSL_CERT_FILE": str(pem)} if trusted else {}
    ) as server:
        if accepted:
            server.reply = OK + b"Content-Length: 500000\r\n\r\n" + bytes(500_000)
            assert set(await asyncio.gather(*(server.fetch() for _ in range(4)))) == {
                bytes(500_000)
            }
        else:
            with pytest.raises(httpx2.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
                await server.fetch()
