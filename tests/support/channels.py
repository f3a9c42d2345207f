"""What a fake editor speaks over: a child's stdio or a WebSocket."""

import asyncio
import contextlib
import re

HEADER = re.compile(rb"Content-Length: (\d+)\r\n(?:Content-Type: [^\r\n]*\r\n)?\r\n")


def frame(body):
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


class ProcessChannel:
    """Parses frames without the product's decoder, and fails on any other byte of stdout."""

    def __init__(self, process):
        self.process = process

    def send(self, body):
        self.write(frame(body))

    def write(self, data):
        if not self.process.stdin.is_closing():
            self.process.stdin.write(data)

    async def receive(self):
        try:
            header = await self.process.stdout.readuntil(b"\r\n\r\n")
        except asyncio.IncompleteReadError as end:
            assert not end.partial, f"stray bytes on stdout: {end.partial[:200]!r}"
            return None
        match = HEADER.fullmatch(header)
        assert match, f"stray bytes on stdout: {header[:200]!r}"
        try:
            return await self.process.stdout.readexactly(int(match[1]))
        except asyncio.IncompleteReadError:
            return None

    async def close(self):
        self.process.stdin.close()

    async def abort(self):
        with contextlib.suppress(ProcessLookupError):
            self.process.kill()


class WebSocketChannel:
    process = None

    def __init__(self, socket):
        self.socket = socket
        self._outbox = asyncio.Queue()
        self._pump = asyncio.create_task(self._send_all())

    def send(self, body):
        self._outbox.put_nowait(body)

    async def _send_all(self):
        from websockets import ConnectionClosed

        with contextlib.suppress(ConnectionClosed):
            while (body := await self._outbox.get()) is not None:
                await self.socket.send(body, text=True)

    async def receive(self):
        from websockets import ConnectionClosed

        try:
            message = await self.socket.recv()
        except ConnectionClosed:
            return None
        assert isinstance(message, str), "the server sent a binary frame"
        return message

    async def close(self):
        self._outbox.put_nowait(None)
        await self._pump
        await self.socket.close()

    async def abort(self):
        self.socket.transport.abort()
