"""OpenAI Realtime."""

import base64
import json

from .server import KEY, LiveServer, Session

_USAGE = {
    "total_tokens": 30,
    "input_tokens": 20,
    "output_tokens": 10,
    "input_token_details": {"text_tokens": 15, "audio_tokens": 5, "cached_tokens": 0},
    "output_token_details": {"text_tokens": 2, "audio_tokens": 8},
}


class OpenAISession(Session):
    input_rate = 24_000

    async def event(self, kind, **fields):
        await self.send({"type": kind, "event_id": self.new_id("event"), **fields})

    def new_id(self, kind):
        return f"{kind}_{next(self.server.serial)}"

    async def greet(self):
        shown = {"type": "realtime", "id": self.new_id("sess"), "model": "gpt-realtime"}
        await self.event("session.created", session=shown)
        config = json.loads(await self.socket.recv())["session"]
        self.instructions = config["instructions"]
        self.tools = [tool["name"] for tool in config.get("tools", [])]
        self.calls, self.metadata = set(), None
        await self.event("session.updated", session=config | shown)

    async def receive(self, event):
        match event["type"]:
            case "input_audio_buffer.append":
                await self.hear(base64.b64decode(event["audio"]))
            case "conversation.item.create":
                await self.add(event["item"])
            case "response.create":
                assert not self.responding, "the service refuses a second response"
                self.metadata = event.get("response", {}).get("metadata")
                await self.respond()
            case "response.cancel" if self.responding:
                await self.end_response(interrupted=True, reason="client_cancelled")
            case "conversation.item.truncate":
                self.truncated_ms.append(event["audio_end_ms"])

    async def add(self, item):
        if item["type"] == "message":
            self.history.append((item["role"], item["content"][0]["text"]))
        elif item["type"] == "function_call":
            self.calls.add(item["call_id"])
            self.history.append(("call", item["name"]))
        else:
            self.calls.remove(item["call_id"])  # The service refuses the result of no call.
            self.history.append(("result", item["output"]))
        item = {"id": self.new_id("item")} | item
        await self.event("conversation.item.added", item=item)
        await self.event("conversation.item.done", item=item)

    async def speech_started(self):
        self.input_id = self.new_id("item")
        await self.event(
            "input_audio_buffer.speech_started", audio_start_ms=0, item_id=self.input_id
        )
        if self.responding:
            await self.end_response(interrupted=True)

    async def speech_stopped(self, words):
        item_id = self.input_id
        await self.event("input_audio_buffer.speech_stopped", audio_end_ms=1, item_id=item_id)
        await self.event("input_audio_buffer.committed", item_id=item_id)
        await self.respond()
        # The service does not wait for the transcript, so it may come after the whole answer.
        where = {"item_id": item_id, "content_index": 0}
        await self.event("conversation.item.input_audio_transcription.delta", **where, delta=words)
        await self.event(
            "conversation.item.input_audio_transcription.completed",
            **where,
            transcript=words,
            usage={"type": "duration", "seconds": 1},
        )

    async def begin(self, item):
        self.item = {"id": self.new_id("item"), "status": "completed"} | item
        self.response = {"id": self.new_id("resp"), "metadata": self.metadata}
        self.metadata = None
        self.where = {"response_id": self.response["id"], "item_id": self.item["id"]}
        self.where["output_index"] = 0
        created = self.response | {"status": "in_progress", "output": []}
        await self.event("response.created", response=created)
        await self.event("response.output_item.added", **self.where, item=self.item)

    async def call(self, call_id, use):
        call = {"name": use.tool, "call_id": call_id, "arguments": json.dumps(use.arguments)}
        self.calls.add(call_id)
        self.history.append(("call", use.tool))
        await self.begin({"type": "function_call"} | call)
        await self.event("response.function_call_arguments.done", **self.where, **call)
        await self.end_response(interrupted=False)

    async def say(self, text):
        content = [{"type": "output_audio", "transcript": text}]
        await self.begin({"type": "message", "role": "assistant", "content": content})
        self.where["content_index"] = 0
        await self.event("response.output_audio_transcript.delta", **self.where, delta=text)

    async def send_audio(self, audio):
        delta = base64.b64encode(audio).decode()
        await self.event("response.output_audio.delta", **self.where, delta=delta)

    async def end_response(self, *, interrupted, reason="turn_detected"):
        self.responding = False
        for part in self.item.get("content", []):
            done = "response.output_audio_transcript.done"
            await self.event(done, **self.where, transcript=part["transcript"])
        ending = {"status": "completed", "output": [self.item], "usage": _USAGE}
        if interrupted:
            details = {"type": "cancelled", "reason": reason}
            ending |= {"status": "cancelled", "status_details": details}
        await self.event("response.done", response=self.response | ending)

    async def expire(self):
        error = {"type": "invalid_request_error", "code": "session_expired", "message": "Expired."}
        await self.event("error", error=error)
        await self.socket.close(1001)


class OpenAIServer(LiveServer):
    model = "openai:gpt-realtime"
    session_type = OpenAISession

    def options(self):
        def check_key(socket, request):
            if request.headers.get("authorization") != f"Bearer {KEY}":
                error = {"code": "invalid_api_key", "message": "Incorrect API key provided."}
                return socket.respond(401, json.dumps({"error": error}))
            return None

        return {"process_request": check_key}

    @property
    def env(self):
        return {"OPENAI_BASE_URL": f"http://127.0.0.1:{self.port}/v1", "OPENAI_API_KEY": KEY}
