"""An ACP editor that checks all that it is sent against the official schema."""

import asyncio
from pathlib import Path

from acp import schema

from tests.support.channels import ProcessChannel
from tests.support.rpc import RpcClient, has_fields

PARAMS = {
    "session/update": schema.SessionNotification,
    "session/request_permission": schema.RequestPermissionRequest,
    "fs/read_text_file": schema.ReadTextFileRequest,
    "fs/write_text_file": schema.WriteTextFileRequest,
    "elicitation/create": schema.CreateFormSessionElicitationRequest,
    "$/cancel_request": schema.CancelRequestNotification,
}
RESULTS = {
    "initialize": schema.InitializeResponse,
    "session/new": schema.NewSessionResponse,
    "session/fork": schema.ForkSessionResponse,
    "session/load": schema.LoadSessionResponse,
    "session/resume": schema.ResumeSessionResponse,
    "session/list": schema.ListSessionsResponse,
    "session/prompt": schema.PromptResponse,
    "session/set_config_option": schema.SetSessionConfigOptionResponse,
}


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def conform(shape, value):
    """The schema drops what it cannot read, so everything must come back from it."""
    read = shape.model_validate(value).model_dump(mode="json", by_alias=True, exclude_unset=True)
    assert without_nulls(read) == without_nulls(value)


class LineChannel(ProcessChannel):
    def send(self, body):
        self.write(body + b"\n")

    async def receive(self):
        return await self.process.stdout.readline() or None


class AcpEditor(RpcClient):
    def __init__(self, process, ws):
        super().__init__(LineChannel(process))
        self.ws = ws
        self.updates = []
        self.unsaved = {}
        self.hold("session/request_permission")
        self.handle("fs/read_text_file", self._read_file)
        self.handle("fs/write_text_file", self._write_file)

    def _accept(self, message):
        if "method" in message:
            conform(PARAMS[message["method"]], message["params"])
        super()._accept(message)

    async def _result(self, method, reply):
        result = await super()._result(method, reply)
        if method in RESULTS:
            keeps_id = method in ("session/new", "session/fork")
            conform(RESULTS[method], result if keeps_id else result | {"sessionId": None})
        return result

    def observe(self, method, params):
        if method == "session/update":
            self.updates.append(params["update"])
        elif method == "$/cancel_request":
            super().observe("$/cancelRequest", {"id": params["requestId"]})

    async def open(self, method="session/new", **params):
        return await self.call(method, **{"cwd": str(self.ws), "mcpServers": []} | params)

    async def new(self, **params):
        return (await self.open(**params))["sessionId"]

    def prompt(self, session, *blocks):
        blocks = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
        return self.start("session/prompt", sessionId=session, prompt=blocks)

    async def update(self, kind, /, **fields):
        wanted = {"sessionUpdate": kind, **fields}
        return await self.take(self.updates, lambda u: has_fields(u, wanted), str(wanted))

    def text(self, kind="agent_message_chunk"):
        return "".join(u["content"]["text"] for u in self.updates if u["sessionUpdate"] == kind)

    async def permission(self):
        return await self.request("session/request_permission")

    def choose(self, request, kind="allow_once"):
        self.reply(request, selection(request.params, kind))

    def allow_all(self):
        self.handle("session/request_permission", lambda params: selection(params, "allow_once"))

    def _read_file(self, params):
        path = Path(params["path"])
        return {"content": self.unsaved.get(path) or path.read_bytes().decode(errors="replace")}

    async def _write_file(self, params):
        path = Path(params["path"])
        self.unsaved.pop(path, None)
        await asyncio.to_thread(path.write_bytes, params["content"].encode())
        return {}


def selection(params, kind):
    option = next(option for option in params["options"] if option["kind"] == kind)
    return {"outcome": {"outcome": "selected", "optionId": option["optionId"]}}
