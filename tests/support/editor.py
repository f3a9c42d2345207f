"""An editor with real buffers. Paths may be relative to its first folder."""

import asyncio
import codecs
import contextlib
import os
import re
from pathlib import Path
from urllib.parse import unquote, urlparse

from tests.support.rpc import RpcClient, RpcError, has_fields

CAPABILITIES = {
    "workspace": {
        "applyEdit": True,
        "workspaceEdit": {"documentChanges": True},
        "workspaceFolders": True,
        "executeCommand": {},
    },
    "textDocument": {
        "synchronization": {"didSave": True},
        "publishDiagnostics": {"versionSupport": True},
        "codeAction": {
            "codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix", "source"]}},
            "isPreferredSupport": True,
        },
    },
    "window": {"workDoneProgress": True, "showMessage": {}, "showDocument": {"support": True}},
}
NO_CAPABILITIES = {name: {} for name in CAPABILITIES}
UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
LINE_END = re.compile(r"\r\n|\r|\n")


def uri_path(uri):
    return Path(unquote(urlparse(uri).path))


def shared_start(a, b):
    pairs = enumerate(zip(a, b, strict=False))
    return next((n for n, (x, y) in pairs if x != y), min(len(a), len(b)))


class ByPath(dict):
    def __init__(self, root):
        super().__init__()
        self.root = Path(root)

    def __getitem__(self, path):
        return super().__getitem__(self.root / path)

    def get(self, path, default=None):
        return super().get(self.root / path, default)


class FakeEditor(RpcClient):
    """Set an attribute below to get a quirk of a real editor."""

    replies_before_change = False
    """Answer `workspace/applyEdit` before sending `didChange`, as VS Code and eglot do."""
    claims_success = False
    """Answer `applied: true` for an edit that was skipped, as Neovim does."""
    before_edit = None
    """Awaited with the params of `workspace/applyEdit` before they are applied."""

    def __init__(self, channel, ws, log=None):
        super().__init__(channel)
        self.ws = Path(ws)
        self.encoding = "utf-16"
        self.server = None  # The reply to `initialize`.
        self.buffers = ByPath(ws)  # The text of each open document.
        self.versions = ByPath(ws)
        self.diagnostics = ByPath(ws)  # The latest list for each file.
        self.events = []
        self.progress = []  # The params of each `$/progress`.
        self._log = log
        self._approving = False
        self.handle("workspace/applyEdit", self._on_apply_edit)
        self.handle("editor/save", self._on_save)
        self.handle("window/workDoneProgress/create", lambda _: None)
        self.handle("window/showMessageRequest", lambda _: None)
        self.handle("window/showDocument", lambda _: {"success": True})

    async def initialize(
        self, *, native=True, capabilities=None, options=None, folders=None, encoding=None
    ):
        """`capabilities` replaces whole sections; `options` are the `initializationOptions`."""
        declared = CAPABILITIES | (capabilities or {})
        if native:
            declared["experimental"] = {"agentls": True}
        if encoding:
            declared["general"] = {"positionEncodings": [encoding, "utf-16"]}
        folders = [self.ws] if folders is None else folders
        self.server = await self.call(
            "initialize",
            processId=os.getpid(),
            rootUri=folders[0].as_uri() if folders else None,
            workspaceFolders=[{"uri": f.as_uri(), "name": f.name} for f in folders] or None,
            capabilities=declared,
            initializationOptions={"save": native} | (options or {}),
        )
        self.encoding = self.server["capabilities"].get("positionEncoding", "utf-16")
        await self.notify("initialized")
        await self.sync()

    async def close(self):
        """Leave as LSP asks. Returns the exit status, if there is a process."""
        self.resume_reading()
        if self.server and not self.ended:
            with contextlib.suppress(ConnectionError, RpcError):
                await self.call("shutdown")
                await self.notify("exit")
        return await self.disconnect()

    async def sync(self):
        """Return once the server has handled all that was sent before."""
        if self._reading.is_set():
            await self.call("daemon/status")

    @property
    def stderr(self):
        return self._log.read_text(errors="replace") if self._log else ""

    def describe(self):
        return f"{super().describe()}\nstderr:\n{self.stderr[-4000:]}"

    def observe(self, method, params):
        super().observe(method, params)
        if method == "agent/event":
            self.events.append(params)
            if self._approving and params["type"] == "approval.requested":
                self._approve(params)
        elif method == "$/progress":
            self.progress.append(params)
        elif method == "textDocument/publishDiagnostics":
            self.diagnostics[uri_path(params["uri"])] = params["diagnostics"]

    # Agents

    async def create(self, **params):
        return (await self.call("agent/create", **params))["agentId"]

    async def prompt(self, agent_id, content, **params):
        return await self.call("agent/prompt", agentId=agent_id, content=content, **params)

    async def event(self, type, /, **fields):
        """The first event with these fields that no earlier call returned."""
        wanted = {"type": type, **fields}
        return await self.take(self.events, lambda event: has_fields(event, wanted), str(wanted))

    async def respond(self, approval, decision="allow", **answer):
        await self.call(
            "approval/respond", approvalId=approval["approvalId"], decision=decision, **answer
        )

    def approve_all(self):
        """Allow every approval (not questions, nor deferred calls) that is requested from now."""
        self._approving = True

    def _approve(self, approval):
        if approval.get("kind", "approval") == "approval":
            self.start("approval/respond", approvalId=approval["approvalId"], decision="allow")

    # Documents

    def uri(self, path):
        return (self.ws / path).as_uri()

    async def open(self, path, text=None):
        """Open a file, with `text` in place of what the disk holds if that is given."""
        path = self.ws / path
        self.buffers[path] = path.read_bytes().decode("utf-8-sig") if text is None else text
        self.versions[path] = 1
        document = {"uri": self.uri(path), "languageId": "plaintext", "version": 1}
        await self.notify(
            "textDocument/didOpen", textDocument=document | {"text": self.buffers[path]}
        )
        await self.sync()

    async def type(self, path, new_text):
        """Turn the buffer into `new_text`, by one incremental change."""
        path, old = self.ws / path, self.buffers[path]
        start = shared_start(old, new_text)
        start -= old[:start].endswith("\r")
        kept = shared_start(old[start:][::-1], new_text[start:][::-1])
        kept -= kept > 0 and old[: len(old) - kept].endswith("\r") and old[-kept] == "\n"
        span = {"start": self.position(old, start), "end": self.position(old, len(old) - kept)}
        edit = {"range": span, "newText": new_text[start : len(new_text) - kept]}
        await self.notify("textDocument/didChange", **self._change(path, [edit]))
        await self.sync()

    async def save(self, path):
        await self._write(self.ws / path)
        await self.sync()

    async def close_document(self, path):
        del self.buffers[self.ws / path], self.versions[self.ws / path]
        await self.notify("textDocument/didClose", textDocument={"uri": self.uri(path)})
        await self.sync()

    def is_dirty(self, path):
        return self.buffers[path] != (self.ws / path).read_bytes().decode("utf-8-sig")

    def position(self, text, offset):
        codec, size = UNITS[self.encoding]
        lines = LINE_END.split(text[:offset])
        return {"line": len(lines) - 1, "character": len(lines[-1].encode(codec)) // size}

    def offset(self, text, position):
        """Strict, so that a position inside a character or past a line's end fails the test."""
        codec, size = UNITS[self.encoding]
        starts = [0, *(match.end() for match in LINE_END.finditer(text))]
        line = LINE_END.split(text)[position["line"]].encode(codec)
        assert position["character"] * size <= len(line), f"{position} is past the line's end"
        return starts[position["line"]] + len(line[: position["character"] * size].decode(codec))

    def _change(self, path, edits):
        text = self.buffers[path]
        spans = [
            (self.offset(text, edit["range"]["start"]), self.offset(text, edit["range"]["end"]), n)
            for n, edit in enumerate(edits)
        ]
        changes = []
        for start, end, n in sorted(spans, reverse=True):
            span = {"start": self.position(text, start), "end": self.position(text, end)}
            changes.append({"range": span, "text": edits[n]["newText"]})
            text = text[:start] + edits[n]["newText"] + text[end:]
        self.buffers[path] = text
        self.versions[path] += 1
        document = {"uri": self.uri(path), "version": self.versions[path]}
        return {"textDocument": document, "contentChanges": changes}

    async def apply(self, edit):
        """Apply a `WorkspaceEdit`. A stale one is refused whole."""
        targets = [(uri, None, edits) for uri, edits in edit.get("changes", {}).items()] + [
            (entry["textDocument"]["uri"], entry["textDocument"]["version"], entry["edits"])
            for entry in edit.get("documentChanges", [])
        ]
        for uri, version, _ in targets:
            if uri_path(uri) not in self.buffers:
                if version is not None:
                    return False
                await self.open(uri_path(uri))
            if version not in (None, self.versions[uri_path(uri)]):
                return False
        for uri, _, edits in targets:
            change = self._change(uri_path(uri), edits)
            if self.replies_before_change:
                asyncio.get_running_loop().call_soon(
                    lambda change=change: self.send(method="textDocument/didChange", params=change)
                )
            else:
                await self.notify("textDocument/didChange", **change)
        return True

    async def _on_apply_edit(self, params):
        if self.before_edit:
            await self.before_edit(params)
        return {"applied": await self.apply(params["edit"]) or self.claims_success}

    async def _write(self, path):
        had_bom = path.exists() and path.read_bytes().startswith(codecs.BOM_UTF8)
        path.write_bytes(self.buffers[path].encode("utf-8-sig" if had_bom else "utf-8"))
        await self.notify("textDocument/didSave", textDocument={"uri": self.uri(path)})

    async def _on_save(self, params):
        path = uri_path(params["uri"])
        if self.versions.get(path) != params["version"]:
            return {"saved": False}
        await self._write(path)
        return {"saved": True}

    # Code actions

    async def actions(self, path, line=1, end_line=None):
        """The code actions with the cursor on a line, or with these whole lines selected."""
        span = {
            "start": {"line": line - 1, "character": 0},
            "end": {"line": end_line or line - 1, "character": 0},
        }
        return await self.call(
            "textDocument/codeAction",
            textDocument={"uri": self.uri(path)},
            range=span,
            context={"diagnostics": []},
        )

    async def pick(self, title, path, line=1, end_line=None):
        """Run the first code action whose title starts with `title`."""
        actions = await self.actions(path, line, end_line)
        chosen = [action for action in actions if action["title"].startswith(title)]
        assert chosen, f"no {title!r} among {[action['title'] for action in actions]}"
        await self.run_action(chosen[0])

    async def command(self, name, *arguments):
        await self.call("workspace/executeCommand", command=name, arguments=arguments)

    async def marks(self, path):
        """Wait until the file has diagnostics, and return them."""
        return await self.until(lambda: self.diagnostics.get(path), f"diagnostics in {path}")

    async def no_marks(self, path):
        await self.until(lambda: not self.diagnostics.get(path), f"no diagnostics in {path}")

    async def message(self, part):
        """The first `window/showMessage` with this text that no earlier call returned."""

        def matches(item):
            return item.method == "window/showMessage" and part in item.params["message"]

        return (await self.take(self.notifications, matches, f"a message with {part!r}")).params

    async def page(self):
        """The path of the next document that the server shows."""
        return uri_path((await self.request("window/showDocument")).params["uri"])

    async def run_action(self, action):
        if "edit" in action:
            assert await self.apply(action["edit"]), "the action's edit was stale"
        command = action.get("command")
        if command := action if isinstance(command, str) else command:
            arguments = command.get("arguments", [])
            await self.call(
                "workspace/executeCommand", command=command["command"], arguments=arguments
            )
        await self.sync()
