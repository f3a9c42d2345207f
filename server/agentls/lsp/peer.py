"""JSON-RPC with one client, in both directions, on a `Connection`."""

import asyncio
import json
import logging
import uuid
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any, NoReturn, TypeVar, cast

import cattrs
from lsprotocol import converters, types
from pygls.exceptions import JsonRpcException
from pygls.protocol import JsonRPCProtocol, JsonRPCResponseMessage
from pygls.protocol.json_rpc import RPCError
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


class _Writer:
    """Hands what pygls sends to the connection, which frames and bounds it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def write(self, data: bytes) -> None:
        self._connection.send(json.loads(data))

    def close(self) -> None:
        """The connection's owner closes it."""


class Peer:
    """pygls sends our requests and pairs their replies.

    The client's requests run in tasks of our own, since pygls has no public way to count them,
    to end them when the client leaves, or to refuse one without logging a traceback.
    """

    def __init__(self, connection: Connection, serve: Serve) -> None:
        self._connection = connection
        self._serve = serve
        self._rpc = JsonRPCServer(JsonRPCProtocol, lambda: _converter).protocol
        self._rpc.set_writer(_Writer(connection), include_headers=False)
        self._served: dict[Id, asyncio.Future[object]] = {}
        self._asked: set[Id] = set()
        self._background: set[asyncio.Task[Any]] = set()
        self._closed = False

    def start_request(self, request_id: Id, method: str, params: object) -> None:
        if request_id in self._served:
            raise AgentlsError("invalid_request", "Another open request has this id.")
        self.check_room()
        task = self._served[request_id] = asyncio.ensure_future(self._serve(method, params))
        task.add_done_callback(partial(self._send_outcome, request_id))

    def check_room(self) -> None:
        if len(self._served) + len(self._asked) + len(self._background) >= MAX_OPEN_REQUESTS:
            raise AgentlsError("limit", f"At most {MAX_OPEN_REQUESTS} requests may be open.")

    def cancel_request(self, request_id: Id) -> None:
        if task := self._served.get(request_id):
            task.cancel()

    def awaits(self, request_id: Id | None) -> bool:
        return request_id in self._asked

    def take_reply(self, message: Json) -> None:
        if (error := message.get("error")) is None:
            reply = JsonRPCResponseMessage(message["id"], "2.0", message.get("result"))
            self._rpc.handle_message(reply)
            return
        fields = error if isinstance(error, dict) else {}
        code, text = fields.get("code"), str(fields.get("message") or "The client refused.")
        code = code if isinstance(code, int) and code in _KINDS else CODES["internal"]
        self._fail(message["id"], code, text)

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
        self._asked.add(request_id)
        try:
            async with asyncio.timeout(seconds):
                return await asyncio.wrap_future(
                    self._rpc.send_request(method, to_json(params), msg_id=request_id)
                )
        except JsonRpcException as error:
            raise AgentlsError(_KINDS[error.code], error.message) from None
        except (asyncio.CancelledError, TimeoutError) as error:
            self.tell(types.CANCEL_REQUEST, {"id": request_id})
            if isinstance(error, TimeoutError):
                raise AgentlsError("timeout", f"The client did not answer {method}.") from None
            raise
        finally:
            self._asked.remove(request_id)

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        """Run `work` until the client leaves. A failure is shown to its user."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._reap)

    async def aclose(self) -> None:
        """Cancel all that runs for the client, and fail all that waits for it."""
        self._closed = True
        for request_id in self._asked:
            self._fail(request_id, CODES["disconnected"], "The client has left.")
        tasks = {*self._background, *self._served.values()}
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks)

    def show(self, level: str, message: str) -> None:
        kind = types.MessageType[level.title()]
        self.tell(types.WINDOW_SHOW_MESSAGE, types.ShowMessageParams(kind, inert(message)))

    def _reap(self, task: asyncio.Task[Any]) -> None:
        self._background.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.show("error", for_client(error).message)

    def _fail(self, request_id: Id, code: int, text: str) -> None:
        failure = types.ResponseErrorMessage(request_id, types.ResponseError(code, text))
        self._rpc.handle_message(cast(RPCError, failure))

    def _send_outcome(self, request_id: Id, task: asyncio.Future[object]) -> None:
        del self._served[request_id]
        if task.cancelled():
            self.refuse(request_id, AgentlsError("request_cancelled", "The request was cancelled."))
        elif error := task.exception():
            self.refuse(request_id, for_client(error))
        else:
            self.reply(request_id, task.result())
