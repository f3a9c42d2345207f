"""One contestant's HOME, repository and model, for one run."""

import contextlib
import json
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from agentls_protocol.local import open_with
from benchmarks.race.client import TIMEOUT_SECONDS, Client, Turn, check
from benchmarks.race.contestants import Contestant
from benchmarks.race.endpoint import Endpoint
from benchmarks.race.install import codex_binary, search_path
from tests.support.model_server import Answer, Text, ToolCalls

FILES = 50
SHORT = Text.numbered(20)


class Lane:
    def __init__(self, contestant: Contestant, root: Path, model: Endpoint) -> None:
        self.contestant, self.model = contestant, model
        self.command = [codex_binary() if w == "$CODEX_BINARY" else w for w in contestant.command]
        self.version = ""
        self.home, self.work, self.log = root / "home", root / "work", root / "stderr.log"
        self.env = {"HOME": str(self.home), "PATH": search_path(), "LANG": "C.UTF-8"}
        self.env |= {key: value.replace("$URL", model.url) for key, value in contestant.env.items()}
        self.home.mkdir(parents=True)
        self.work.mkdir()
        for name, content in contestant.files.items():
            text = content if isinstance(content, str) else json.dumps(content)
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(text.replace("$URL", model.url))
        for n in range(FILES):
            lines = (f"line {line} of file-{n}-contents\n" for line in range(40))
            (self.work / f"file{n}.txt").write_text("".join(lines))
        git = ["git", "-c", "user.name=race", "-c", "user.email=race@example.invalid"]
        for args in (["init", "-q"], ["add", "."], ["commit", "-qm", "Files to read"]):
            subprocess.run(git + args, cwd=self.work, env=self.env, check=True)

    @contextlib.contextmanager
    def launch(self, protocol: type[Client] | None = None) -> Iterator[Client]:
        client = (protocol or self.contestant.protocol)(self.command, self.env, self.work, self.log)
        try:
            client.initialize()
            yield client
        finally:
            client.close()

    def run(
        self,
        client: Client,
        session: str,
        prompt: str,
        text: Text = SHORT,
        calls: Sequence[ToolCalls | Answer] = (),
    ) -> Turn:
        """One whole turn, in which the model makes `calls` and then says `text`."""
        self.model.play([*calls, text])
        turn = client.prompt(session, prompt)
        client.wait(lambda: turn.ended)
        check(turn.outcome == "done", f"the turn ended with {turn.outcome}")
        got, sent = "".join(turn.chunks), text.whole
        check(got == sent, f"the text differs: {len(got)} characters for {len(sent)}: {got[:60]!r}")
        return turn

    def read_call(self, n: int) -> ToolCalls:
        file = str(self.work / f"file{n}.txt")
        arguments = {k: v.replace("$FILE", file) for k, v in self.contestant.read_arguments.items()}
        return ToolCalls.one(self.contestant.read_tool, **arguments)

    def leaders(self, *clients: Client) -> list[int]:
        """The processes whose trees do the work of these clients."""
        pids = [client.process.pid for client in clients]
        if self.contestant.has_daemon:
            peer, status = open_with("daemon/status", {}, self.env, start=False)
            peer.close()
            pids.append(status["pid"])
        return pids

    def stop_daemon(self) -> None:
        if self.contestant.has_daemon:
            self._ask("daemon", "stop")

    def ask_version(self) -> str:
        return self._ask("--version").rpartition(" ")[2]

    def _ask(self, *arguments: str) -> str:
        done = subprocess.run(
            [self.command[0], *arguments],
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        return (done.stdout or done.stderr).strip()
