"""JSON-RPC on one connection."""

import asyncio
import itertools
import json
from collections.abc import Awaitable, Callable

from agentls_client.transports import Channel
from agentls_protocol.errors import CODES, AgentlsError
from agentls_protocol.framing import MAX_MESSAGE_BYTES
from agentls_protocol.wire import Json

KINDS = {code: kind for kind, code in CODES.items()}
_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False)


class Rpc:
    def __init__(
        self,
        channel: Channel,
        on_notification: Callable[[str, Json], None],
        on_request: Callable[[str, Json], Awaitable[Json]],
    ) -> None:
        self._channel = channel
        self._on_notification = on_notification
        self._on_request = on_request
        self._ids = itertools.count(1)
        self._replies: dict[object, asyncio.Future[Json]] = {}
        self._serving: dict[object, asyncio.Task[None]] = {}
        self.lost = False
        self.why_lost = "The connection to agentls was lost."

    async def request(self, method: str, params: Json | None) -> Json:
        request_id = next(self._ids)
        reply = self._replies[request_id] = asyncio.get_running_loop().create_future()
        try:
            await self._send({"id": request_id, "method": method, "params": params})
            message = await reply
        finally:
            del self._replies[request_id]
        if error := message.get("error"):
            kind = (error.get("data") or {}).get("kind") or KINDS.get(error["code"], "internal")
            raise AgentlsError(kind, error["message"])
        return message.get("result") or {}

    async def notify(self, method: str, params: Json | None) -> None:
        await self._send({"method": method, "params": params})

    async def run(self) -> None:
        """Read until the connection ends. Requests that still wait then fail."""
        try:
            while (body := await self._channel.receive()) is not None:
                self._dispatch(json.loads(body))
        finally:
            self.lost = True
            for reply in self._replies.values():
                if not reply.done():
                    reply.set_result({"error": self._disconnected().to_reply()})
            for task in self._serving.values():
                task.cancel()

    def _dispatch(self, message: Json) -> None:
        method, params = message.get("method"), message.get("params") or {}
        if method is None:
            reply = self._replies.get(message.get("id"))
            if reply is not None and not reply.done():
                reply.set_result(message)
        elif "id" in message:
            self._serving[message["id"]] = asyncio.create_task(
                self._serve(message["id"], method, params)
            )
        elif method != "$/cancelRequest":
            self._on_notification(method, params)
        elif task := self._serving.get(params["id"]):
            task.cancel()

    async def _serve(self, request_id: object, method: str, params: Json) -> None:
        try:
            await self._send({"id": request_id, "result": await self._on_request(method, params)})
        except asyncio.CancelledError:
            await self._refuse(request_id, AgentlsError("request_cancelled", "Cancelled."))
        except AgentlsError as error:
            await self._refuse(request_id, error)
        except Exception as error:
            await self._refuse(request_id, AgentlsError("internal", repr(error)))
        finally:
            del self._serving[request_id]

    async def _refuse(self, request_id: object, error: AgentlsError) -> None:
        if not self.lost:
            known = error if error.kind in CODES else AgentlsError("internal", error.message)
            await self._send({"id": request_id, "error": known.to_reply()})

    async def _send(self, message: Json) -> None:
        if self.lost:
            raise self._disconnected()
        present = {key: value for key, value in message.items() if value is not None}
        try:
            body = _ENCODER.encode({"jsonrpc": "2.0", **present}).encode()
        except ValueError:  # The daemon could not tell which request it refuses.
            raise AgentlsError(
                "invalid_params", "JSON has no infinite number and no NaN."
            ) from None
        if len(body) > MAX_MESSAGE_BYTES:
            limit = f"{MAX_MESSAGE_BYTES:,}"
            raise AgentlsError(
                "too_large", f"The message has {len(body):,} bytes; at most {limit}."
            )
        await self._channel.send(body)

    def _disconnected(self) -> AgentlsError:
        return AgentlsError("disconnected", self.why_lost)
