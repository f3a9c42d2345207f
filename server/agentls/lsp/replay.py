"""An editor's state, as the relay remembers it for the next daemon. Standard library only."""

from __future__ import annotations

from agentls.transport.replay import Replay, notification

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentls_protocol.errors import AgentlsError
    from agentls_protocol.wire import Json

_TURN_METHODS = ("agent/prompt", "agent/resume", "agent/retry")
_CODE_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_ABSENT = (
    "The agentls daemon is stopped, so a save starts no review or other trigger. "
    "Any agentls command in this editor starts it again."
)
_AUTOMATIC = 2  # A code action's `triggerKind`.


class LspReplay(Replay):
    cancel_method = "$/cancelRequest"
    cancel_field = "id"

    def __init__(self) -> None:
        super().__init__()
        self._encoding = "utf-16"
        self._documents: dict[str, tuple[Json, list[bytes]]] = {}
        self._settings: Json | None = None
        self._followed: set[str] = set()
        self._cursors: dict[str, int] = {}
        self._progress: set[int | str] = set()
        self._registrations: dict[str, str] = {}
        self._marked: set[str] = set()
        self._warns_of_absence = False
        """The last daemon ran triggers, and no save has missed them yet."""

    def note_sent(self, method: str, params: Json) -> None:
        if method.startswith("textDocument/did"):
            self._note_document(method, params)
        elif method == "workspace/didChangeWorkspaceFolders":
            self._note_folders(params["event"])
        elif method == "workspace/didChangeConfiguration":
            self._settings = params
        elif method == "agent/subscribe":
            self._cursors[params["agentId"]] = int(params.get("after") or 0)
            self._followed.add(params["agentId"])
        elif method in _TURN_METHODS:
            self._followed.add(params["agentId"])
        elif method == "shutdown":
            self.parting = True
        elif method == "exit":
            self.finished, self.exit_status = True, 0 if self.parting else 1

    def note_answered(self, method: str, params: Json, result: Json) -> None:
        if method == "initialize":
            self._encoding = result["capabilities"].get("positionEncoding", "utf-16")
        elif method in ("agent/create", "agent/fork", "agent/import"):
            self._followed.add(result["agentId"])
            self._cursors.setdefault(result["agentId"], 0)
        elif method in ("agent/unsubscribe", "agent/delete"):
            self._forget(params["agentId"])

    def note_refused(self, method: str, params: Json) -> None:
        if method == "agent/subscribe":
            self._forget(params["agentId"])

    def note_received(self, method: str, params: Json) -> None:
        if method == "agent/event":
            agent_id = params["agentId"]
            self._cursors[agent_id] = params["seq"]
            if params["type"] == "turn.ended" and agent_id not in self._followed:
                del self._cursors[agent_id]  # A child's or a trigger's turn.
        elif method == "trigger/changed":
            self._warns_of_absence |= bool(params.get("active"))
        elif method == "$/progress":
            if params["value"]["kind"] == "end":
                self._progress.discard(params["token"])
            else:
                self._progress.add(params["token"])
        elif method == "textDocument/publishDiagnostics":
            (self._marked.add if params["diagnostics"] else self._marked.discard)(params["uri"])
        elif method == "client/registerCapability":
            self._registrations |= {each["id"]: each["method"] for each in params["registrations"]}
        elif method == "client/unregisterCapability":
            for each in params["unregisterations"]:  # LSP spells it so.
                self._registrations.pop(each["id"], None)

    def withdraw(self) -> list[Json]:
        messages = [
            notification("$/progress", {"token": token, "value": {"kind": "end"}})
            for token in self._progress
        ]
        messages += [
            notification("textDocument/publishDiagnostics", {"uri": uri, "diagnostics": []})
            for uri in self._marked
        ]
        if self._registrations:
            gone = [{"id": key, "method": method} for key, method in self._registrations.items()]
            params = {"unregisterations": gone}
            messages.append(self.own_request("client/unregisterCapability", params, to_client=True))
        self._progress, self._marked, self._registrations = set(), set(), {}
        return messages

    def resend(self) -> list[Json]:
        self._warns_of_absence = False
        messages = [notification("initialized", {})]
        if self._settings is not None:
            messages.append(notification("workspace/didChangeConfiguration", self._settings))
        for document, lines in self._documents.values():
            text = b"".join(lines).decode(errors="surrogatepass")
            params = {"textDocument": {**document, "text": text}}
            messages.append(notification("textDocument/didOpen", params))
        for agent_id, seq in self._cursors.items():
            messages.append(
                self.own_request("agent/subscribe", {"agentId": agent_id, "after": seq})
            )
        # Its reply shows that the daemon has the documents, even when there is no subscription.
        return [*messages, self.own_request("daemon/status", {})]

    def restored(self) -> list[Json]:
        capabilities = (self.initialize or {}).get("capabilities") or {}
        experimental = capabilities.get("experimental")
        is_native = isinstance(experimental, dict) and experimental.get("agentls")
        # A plain editor would log a method that it does not know.
        return [notification("connection/restored", {})] if is_native or self._followed else []

    def announce(self, error: AgentlsError) -> list[Json]:
        return [notification("window/showMessage", {"type": 1, "message": error.message})]

    def answer_alone(self, message: Json) -> list[Json]:
        replies = super().answer_alone(message)
        if message.get("method") == "textDocument/didSave" and self._warns_of_absence:
            # A review on save that never runs looks like one that found nothing.
            self._warns_of_absence = False
            replies.append(notification("window/showMessage", {"type": 2, "message": _ABSENT}))
        return replies

    def is_passive(self, method: str, params: Json) -> bool:
        """Editors send these by themselves, as the cursor moves."""
        if method == "textDocument/codeAction":
            context = params.get("context")
            return isinstance(context, dict) and context.get("triggerKind") == _AUTOMATIC
        return method == "shutdown" or method.startswith("textDocument/")

    def _forget(self, agent_id: str) -> None:
        self._followed.discard(agent_id)
        self._cursors.pop(agent_id, None)

    def _note_folders(self, event: Json) -> None:
        if self.initialize is None:
            return
        folders = self.initialize.get("workspaceFolders")
        if not folders and (root := self.initialize.get("rootUri")):
            folders = [{"uri": root, "name": root}]
        gone = {folder["uri"] for folder in (*event["removed"], *event["added"])}
        folders = [folder for folder in folders or () if folder["uri"] not in gone] + event["added"]
        self.initialize |= {"workspaceFolders": folders, "rootUri": None, "rootPath": None}

    def _note_document(self, method: str, params: Json) -> None:
        document = params["textDocument"]
        if method == "textDocument/didOpen":
            self._documents[document["uri"]] = ({**document, "text": ""}, _lines(document["text"]))
        elif method == "textDocument/didClose":
            del self._documents[document["uri"]]
        elif method == "textDocument/didChange":
            known, lines = self._documents[document["uri"]]
            for change in params["contentChanges"]:
                if span := change.get("range"):
                    self._replace(lines, span["start"], span["end"], change["text"])
                else:
                    lines[:] = _lines(change["text"])
            known["version"] = document["version"]

    def _replace(self, lines: list[bytes], start: Json, end: Json, text: str) -> None:
        # With a line to spare on each side, since an edit can join a CR and an LF into one break.
        first, last = max(min(start["line"], len(lines)) - 1, 0), end["line"] + 2
        window = b"".join(lines[first:last])
        begin, stop = (self._offset(lines, first, position) for position in (start, end))
        changed = window[:begin] + text.encode(errors="surrogatepass") + window[stop:]
        lines[first:last] = changed.splitlines(keepends=True)

    def _offset(self, lines: list[bytes], first: int, position: Json) -> int:
        """In bytes from the start of line `first`. A column past a line's end means its end."""
        number = position["line"]
        before = sum(map(len, lines[first:number]))
        if number >= len(lines):
            return before
        codec, width = _CODE_UNITS[self._encoding]
        line = lines[number].rstrip(b"\r\n").decode(errors="surrogatepass")
        units = line.encode(codec, "surrogatepass")[: position["character"] * width]
        return before + len(units.decode(codec, "ignore").encode())


def _lines(text: str) -> list[bytes]:
    """Unlike `str`, `bytes` breaks only at CR and LF, as LSP does."""
    return text.encode(errors="surrogatepass").splitlines(keepends=True)
