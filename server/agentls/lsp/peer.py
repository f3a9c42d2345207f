"""pygls's dispatcher on a `Connection`, less the defaults that do not suit a daemon."""

import asyncio
import json
import logging
import uuid
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from functools import partial
from typing import Any, NoReturn, TypeVar, cast

import cattrs
from lsprotocol import converters, types
from pygls.exceptions import JsonRpcException
from pygls.protocol import JsonRPCProtocol, JsonRPCRequestMessage, JsonRPCResponseMessage
from pygls.server import JsonRPCServer

from agentls.lsp.wording import inert
from agentls.transport.connection import Connection
from agentls_protocol.errors import CODES, AgentlsError
from agentls_protocol.wire import Json

logger = logging.getLogger(__name__)

T = TypeVar("T")
Id = int | str
_Change = types.TextDocumentContentChangePartial | types.TextDocumentContentChangeWholeDocument
Serve = Callable[[str, Any], Awaitable[object]]

MAX_OPEN_REQUESTS = 4096
_KINDS = {code: kind for kind, code in CODES.items()}


def _structure_text(value: object, kind: type[str]) -> str:
    """cattrs would turn a null into the text "None"."""
    if not isinstance(value, str):
        raise TypeError
    return kind(value)


def _structure_id(value: object, _: object) -> Id:
    if not isinstance(value, Id):
        raise TypeError
    return value


def _structure_change(value: Json, _: object) -> _Change:
    """Some editors write `"range": null` for the whole text."""
    if value.get("range") is None:
        return _converter.structure(value, types.TextDocumentContentChangeWholeDocument)
    return _converter.structure(value, types.TextDocumentContentChangePartial)


_converter = converters.get_converter()
_converter.register_structure_hook(str, _structure_text)
_converter.register_structure_hook(Id, _structure_id)
_converter.register_structure_hook(_Change, _structure_change)
# Other servers' diagnostics come back in a code action's context, in whatever shape they had.
_converter.register_structure_hook(
    types.Diagnostic,
    lambda value, _: types.Diagnostic(
        _converter.structure(value["range"], types.Range),
        str(value.get("message")),
        source=str(value.get("source") or "") or None,
    ),
)


def parse_params(params: object, kind: type[T]) -> T:
    try:
        return _converter.structure(params, kind)
    except Exception as error:
        problems = "; ".join(cattrs.transform_error(error, "params")[:8])
        raise AgentlsError("invalid_params", f"Invalid parameters: {problems}") from None


def to_json(value: object) -> Any:
    """Turns lsprotocol's types into JSON values."""
    return _converter.unstructure(value)


def parse_message(body: bytes) -> Json:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON value")

    try:
        message = json.loads(body.decode("utf-8-sig"), parse_constant=refuse)
    except RecursionError:
        raise AgentlsError("parse_error", "The message is nested too deeply.") from None
    except ValueError as error:
        raise AgentlsError("parse_error", f"The message is not valid JSON: {error}") from None
    if not isinstance(message, dict):
        raise AgentlsError("invalid_request", "A message is one JSON object. LSP has no batches.")
    return message


def for_client(error: BaseException) -> AgentlsError:
    """An unexpected error's details go to the log only."""
    if isinstance(error, AgentlsError):
        return error
    logger.error("A client's message failed", exc_info=error)
    return AgentlsError("internal", f"Internal error ({type(error).__name__}). The log has more.")


class Peer(JsonRPCProtocol):
    """pygls runs the handlers and pairs replies with requests. Bytes are the connection's job."""

    _connection: Connection
    _serve: Serve
    _background: set[asyncio.Task[Any]]
    _closed = False

    @classmethod
    def on(cls, connection: Connection, serve: Serve) -> "Peer":
        peer = cast(Peer, JsonRPCServer(cls, lambda: _converter).protocol)
        peer._connection, peer._serve, peer._background = connection, serve, set()
        return peer

    def start_request(self, request_id: Id, method: str, params: object) -> None:
        if request_id in self._request_futures:
            raise AgentlsError("invalid_request", "Another open request has this id.")
        self.check_room()
        self.handle_message(JsonRPCRequestMessage(request_id, method, self.VERSION, params))

    def check_room(self) -> None:
        if len(self._request_futures) + len(self._background) >= MAX_OPEN_REQUESTS:
            raise AgentlsError("limit", f"At most {MAX_OPEN_REQUESTS} requests may be open.")

    def cancel_request(self, request_id: Id) -> None:
        if isinstance(task := self._request_futures.get(request_id), asyncio.Task):
            task.cancel()

    def awaits(self, request_id: Id | None) -> bool:
        # Both directions share one table of ids, and only ours are plain futures.
        return request_id is not None and isinstance(self._request_futures.get(request_id), Future)

    def take_reply(self, message: Json) -> None:
        if (error := message.get("error")) is None:
            reply = JsonRPCResponseMessage(message["id"], self.VERSION, message.get("result"))
            self.handle_message(reply)
            return
        fields = error if isinstance(error, dict) else {}
        code, text = fields.get("code"), str(fields.get("message") or "The client refused.")
        code = code if isinstance(code, int) and code in _KINDS else CODES["internal"]
        self._handle_response(message["id"], error=types.ResponseError(code, text))

    def reply(self, request_id: Id, result: object) -> None:
        self._connection.send({"jsonrpc": "2.0", "id": request_id, "result": result})

    def refuse(self, request_id: Id | None, error: AgentlsError) -> None:
        self._connection.send({"jsonrpc": "2.0", "id": request_id, "error": error.to_reply()})

    def tell(self, method: str, params: object) -> None:
        """Send a notification whose params are lsprotocol's."""
        self._connection.send({"jsonrpc": "2.0", "method": method, "params": to_json(params)})

    async def ask(self, method: str, params: object, seconds: float | None = None) -> Any:
        """Send a request and return the raw result. Cancelling withdraws it."""
        if self._closed:
            raise AgentlsError("disconnected", "The client has left.")
        request_id = str(uuid.uuid4())
        try:
            async with asyncio.timeout(seconds):
                return await self.send_request_async(method, params, request_id)
        except JsonRpcException as error:
            raise AgentlsError(_KINDS[error.code], error.message) from None
        except (asyncio.CancelledError, TimeoutError) as error:
            self.tell(types.CANCEL_REQUEST, {"id": request_id})
            if isinstance(error, TimeoutError):
                raise AgentlsError("timeout", f"The client did not answer {method}.") from None
            raise

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        """Run `work` until the client leaves. A failure is shown to its user."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._reap)

    async def aclose(self) -> None:
        """Cancel all that runs for the client, and fail all that waits for it."""
        self._closed = True
        tasks = set(self._background)
        for future in list(self._request_futures.values()):
            if isinstance(future, asyncio.Task):
                tasks.add(future)
            elif not future.done():
                future.set_exception(AgentlsError("disconnected", "The client has left."))
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks)

    def _reap(self, task: asyncio.Task[Any]) -> None:
        self._background.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.show("error", for_client(error).message)

    def show(self, level: str, message: str) -> None:
        kind = types.MessageType[level.title()]
        self.tell(types.WINDOW_SHOW_MESSAGE, types.ShowMessageParams(kind, inert(message)))

    def _get_handler(self, feature_name: str) -> Callable[[Any], Any]:
        return partial(self._serve, feature_name)

    def _send_handler_result(self, future: Future[Any], *, msg_id: Id) -> None:
        self._request_futures.pop(msg_id, None)
        if future.cancelled():
            self.refuse(msg_id, AgentlsError("request_cancelled", "The request was cancelled."))
        elif error := future.exception():
            self.refuse(msg_id, for_client(error))
        else:
            self.reply(msg_id, future.result())

    def _send_data(self, request: JsonRPCRequestMessage) -> None:
        """Only our own requests come this way."""
        message = {"id": request.id, "method": request.method, "params": to_json(request.params)}
        self._connection.send({"jsonrpc": "2.0", **message})
