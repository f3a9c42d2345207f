"""Ways to reach a test's daemon other than `agentls serve`, and to watch its process."""

import asyncio
import json
import re
from pathlib import Path
from types import SimpleNamespace

from agentls_protocol.local import connect, make_hello
from tests.support.channels import ProcessChannel
from tests.support.editor import FakeEditor


class WebDaemon:
    def __init__(self, user, status):
        self.user, self.url = user, status["websocket"]
        self.token_file = Path(status["tokenFile"])
        self.token = self.token_file.read_text().strip()
        self.bearer = {"additional_headers": {"Authorization": f"Bearer {self.token}"}}

    @classmethod
    async def start(cls, user, *flags):
        result = await user.run("daemon", "start", "--json", *flags)
        assert result.returncode == 0, result.stderr
        return cls(user, json.loads(result.stdout))

    async def editor(self, ws, **connect):
        return await self.user.websocket_editor(ws, self.url, connect=self.bearer | connect)


class SocketChannel(ProcessChannel):
    def __init__(self, reader, writer):
        self._streams = ProcessChannel(SimpleNamespace(stdin=writer, stdout=reader))
        self.process = None
        self.write, self.close = self._streams.write, self._streams.close
        self.abort = self.close

    async def receive(self):
        try:
            return await self._streams.receive()
        except ConnectionError:
            return None


async def socket_editor(user, ws):
    """An editor on the local socket itself, with no relay to mend its connection."""
    peer = await asyncio.to_thread(connect, make_hello(user.env, cwd=str(ws)))
    editor = FakeEditor(SocketChannel(*await asyncio.open_unix_connection(sock=peer)), ws)
    await editor.initialize()
    return editor


async def pid_of(editor):
    return (await editor.call("daemon/status"))["pid"]


def resident_mib(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def text_of(events, agent_id):
    return "".join(
        e["text"] for e in events if e["type"] == "text.delta" and e["agentId"] == agent_id
    )


def seqs_of(events, agent_id):
    return [event["seq"] for event in events if event["agentId"] == agent_id]
