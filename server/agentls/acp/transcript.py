"""Draws an agent's events as `session/update` notifications."""

import asyncio
from collections.abc import Iterable

from agentls.acp import tool_calls
from agentls.acp.peer import Peer
from agentls.acp.replay import CURSOR
from agentls.acp.roots import Roots
from agentls.system.display import fenced
from agentls.transport.outbox import Delta
from agentls_protocol.wire import Json

OUTPUT_CHARACTERS = 16_000
OUTPUT_SECONDS = 0.1
"""An update replaces a call's content, so a running command's is sent as a tail, at intervals."""
_CHUNKS = {"text.delta": "agent_message_chunk", "reasoning.delta": "agent_thought_chunk"}


class Transcript:
    def __init__(self, peer: Peer, session_id: str, roots: Roots) -> None:
        self.calls: dict[str, Json] = {}
        """The calls that have not ended, as the client was told of them."""
        self.replaying = False
        self.knows_prompt = False
        """The client sent the prompt of the turn that starts next, and has drawn it itself."""
        self._peer, self._session_id, self._roots = peer, session_id, roots
        self._seq = 0
        self._message_id: str | None = None
        self._names: dict[str, str] = {}
        self._outputs: dict[str, str] = {}
        self._output_timers: dict[str, asyncio.TimerHandle] = {}
        self._tasks: dict[str, Json] = {}

    def draw(self, event: Json) -> None:
        if event["agentId"] != self._session_id:
            self._draw_descendant(event)
            return
        self._seq = event["seq"]
        if kind := _CHUNKS.get(event["type"]):
            self._stream(kind, event["text"])
        else:
            self._draw_own(event)

    def update(self, kind: str, fields: Json) -> None:
        message = self._message({"sessionUpdate": kind, **fields}, self._seq)
        self._peer.connection.send(message)

    def say(self, text: str) -> None:
        self._message_id = None
        self.update("agent_message_chunk", {"content": {"type": "text", "text": text}})

    def notice(self, level: str, message: str) -> None:
        if self.replaying:
            return
        if self._peer.shows_notices:
            self.update("notice", {"severity": level, "title": message})
        elif level != "info":
            self.say(f"\n\n{fenced(message)}\n\n")

    def plan(self, changed: Iterable[Json]) -> None:
        """Each update holds the whole plan."""
        self._tasks |= {task["taskId"]: task for task in changed}
        entries = [
            {"content": task["title"], "priority": "medium", "status": task["status"]}
            for task in self._tasks.values()
            if task["status"] != "cancelled"
        ]
        self.update("plan", {"entries": entries})

    def close(self) -> None:
        for timer in self._output_timers.values():
            timer.cancel()

    def _stream(self, kind: str, text: str) -> None:
        seq = self._seq
        message_id = self._message_id = self._message_id or f"{self._session_id}:{seq}"

        def render(text: str) -> Json:
            content = {"type": "text", "text": text}
            return self._message(
                {"sessionUpdate": kind, "messageId": message_id, "content": content}, seq
            )

        delta = Delta((kind, message_id), text, render)
        self._peer.connection.send_delta(self._session_id, seq, delta)

    def _message(self, update: Json, seq: int) -> Json:
        params = {"sessionId": self._session_id, "update": update}
        if seq:
            params["_meta"] = {CURSOR: seq}
        return {"jsonrpc": "2.0", "method": "session/update", "params": params}

    def _draw_own(self, event: Json) -> None:
        match event["type"]:
            case "turn.started":
                if not self.knows_prompt:
                    self._quote_user(event["text"])
                self.knows_prompt, self._message_id = False, None
            case "message.added" if event["kind"] != "note":
                self._quote_user(event["text"])
            case "request.ended" | "turn.resumed":
                self._message_id = None
                if window := event.get("context", {}).get("window"):
                    used = event["context"]["tokens"]
                    self.update("usage_update", {"used": used, "size": window})
            case "request.retry":
                # ACP cannot take text back, so say why it starts again.
                level = "warning" if self._message_id else "info"
                self.notice(level, f"{event['error']['message']} Trying again.")
                self._message_id = None
            case "notice":
                self.notice(event["level"], event["message"])
            case "history.compacted" if event.get("cleared"):
                self.notice("info", "Old tool output was cleared to fit the model's context.")
            case "history.compacted":
                self.notice("info", "The conversation was summarised to fit the model's context.")
            case "history.moved":
                self.notice("warning", "The conversation was rewound. Open it again to see how.")
            case "task.changed":
                self.plan([event["task"]])
            case _:
                self._draw_call(event, "")

    def _draw_descendant(self, event: Json) -> None:
        """A sub-agent's words reach the user as its call's result; only its calls are shown."""
        if event["type"] == "turn.started":
            self._names[event["agentId"]] = f"{event['agentName']}: "
        elif event["type"] == "turn.ended":
            self._names.pop(event["agentId"], None)
        else:
            self._draw_call(event, self._names.get(event["agentId"], ""))

    def _quote_user(self, text: str) -> None:
        content = {"type": "text", "text": text}
        message_id = f"{self._session_id}:{self._seq}"
        self.update("user_message_chunk", {"messageId": message_id, "content": content})

    def _draw_call(self, event: Json, speaker: str) -> None:
        if not event["type"].startswith("tool."):
            return
        key = tool_calls.call_id(event)
        if event["type"] == "tool.started":
            kind = "tool_call_update" if key in self.calls else "tool_call"  # Again, on resuming.
            call = self.calls[key] = tool_calls.started(event, self._roots)
            call["title"] = speaker + call["title"]
            self.update(kind, call)
        elif event["type"] == "tool.output":
            self._outputs[key] = (self._outputs.get(key, "") + event["text"])[-OUTPUT_CHARACTERS:]
            if key not in self._output_timers:
                loop = asyncio.get_running_loop()
                self._output_timers[key] = loop.call_later(OUTPUT_SECONDS, self._show_output, key)
        elif event["type"] == "tool.ended":
            self._outputs.pop(key, None)
            if timer := self._output_timers.pop(key, None):
                timer.cancel()
            result = tool_calls.ended(event, self._roots)
            if self.calls.pop(key, None):
                self.update("tool_call_update", result)
            else:
                self.update("tool_call", {"title": speaker + event["tool"], **result})

    def _show_output(self, key: str) -> None:
        del self._output_timers[key]
        content = [tool_calls.verbatim(self._outputs[key])]
        self.update("tool_call_update", {"toolCallId": key, "content": content})
