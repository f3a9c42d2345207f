"""A JSON-RPC client that records all that it receives, so that a test can wait for any of it."""

import asyncio
import contextlib
import inspect
import itertools
import json
import os
from dataclasses import dataclass

PATIENCE = int(os.environ.get("AGENTLS_TEST_PATIENCE", 60))


class RpcError(Exception):
    """An error reply. A handler may raise it to send one."""

    def __init__(self, code, message, data=None):
        super().__init__(f"{message} ({code})")
        self.code, self.message, self.data = code, message, data
        self.kind = (data or {}).get("kind")


@dataclass(eq=False)
class Incoming:
    """A request or a notification from the server."""

    method: str
    params: dict
    id: int | str | None = None
    withdrawn: bool = False


class RpcClient:
    def __init__(self, channel):
        self.channel = channel
        self.process = channel.process
        self.messages = []  # Every message, in order, as it was sent.
        self.notifications = []
        self.requests = []
        self.ended = False
        self._handlers = {}
        self._ids = itertools.count(1)
        self._replies = {}
        self._consumed = set()
        self._tasks = set()
        self._failure = None
        self._news = asyncio.Event()
        self._reading = asyncio.Event()
        self._reading.set()
        self._reader = asyncio.create_task(self._read())

    def send(self, **message):
        self.channel.send(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def start(self, method, /, **params):
        """Send a request now. Returns a task, whose `id` is the request's."""
        number = next(self._ids)
        reply = self._replies[number] = asyncio.get_running_loop().create_future()
        self.send(id=number, method=method, params=params)
        if self.ended:
            reply.set_result(None)
        task = _Call(self._result(method, reply))
        task.id = number
        task.add_done_callback(lambda task: task.cancelled() or task.exception())
        return task

    async def _result(self, method, reply):
        await asyncio.wait([reply], timeout=PATIENCE)
        self._raise_failure()
        if not reply.done():
            raise TimeoutError(f"no reply to {method}\n{self.describe()}")
        if (message := reply.result()) is None:
            raise ConnectionError(f"the connection ended during {method}\n{self.describe()}")
        if "error" in message:
            raise RpcError(**message["error"])
        return message["result"]

    async def call(self, method, /, **params):
        return await self.start(method, **params)

    async def error(self, method, /, **params):
        """The `RpcError` of a request that must fail."""
        try:
            result = await self.call(method, **params)
        except RpcError as error:
            return error
        raise AssertionError(f"{method} succeeded: {result}")

    async def notify(self, method, /, **params):
        self.send(method=method, params=params)

    def handle(self, method, function):
        """Give a request's or a notification's params to `function`, which may be async."""
        self._handlers[method] = function

    def hold(self, method):
        """Leave these requests open, for `request` and `reply`."""
        self.handle(method, lambda _: asyncio.Event().wait())

    def reply(self, request, result):
        self.send(id=request.id, result=result)

    def stop_reading(self):
        self._reading.clear()

    def resume_reading(self):
        self._reading.set()

    async def until(self, condition, what="a condition"):
        """Test `condition` after each message, and return its first true value."""
        try:
            async with asyncio.timeout(PATIENCE):
                while not (value := condition()):
                    self._raise_failure()
                    assert not self.ended, f"the connection ended before {what}\n{self.describe()}"
                    await self._news.wait()
        except TimeoutError:
            raise TimeoutError(f"waited in vain for {what}\n{self.describe()}") from None
        return value

    async def take(self, items, matches, what):
        """The first of a growing list that matches and that no earlier wait returned."""
        seen = 0

        def search():
            nonlocal seen
            for item in items[seen:]:
                seen += 1
                if id(item) not in self._consumed and matches(item):
                    self._consumed.add(id(item))
                    return [item]
            return None

        return (await self.until(search, what))[0]

    async def notification(self, method, /, **fields):
        """The params of the first unconsumed notification with these fields."""
        return (await self._take_incoming(self.notifications, method, fields)).params

    async def request(self, method, /, **fields):
        """The first unconsumed request with these fields, as an `Incoming`."""
        return await self._take_incoming(self.requests, method, fields)

    async def _take_incoming(self, items, method, fields):
        def matches(item):
            return item.method == method and has_fields(item.params, fields)

        return await self.take(items, matches, f"{method} {fields}")

    def received(self, method):
        """The params of every notification or request of this method so far."""
        return [m.get("params") for m in self.messages if m.get("method") == method]

    def describe(self):
        return "Last messages:\n" + "\n".join(str(m)[:400] for m in self.messages[-12:])

    def spawn(self, work):
        """Run `work` until the connection closes. If it raises, the test fails."""
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    def _reap(self, task):
        self._tasks.discard(task)
        if not task.cancelled() and task.exception():
            self._failure = self._failure or task.exception()
        self._announce()

    def _raise_failure(self):
        if self._failure:
            failure, self._failure = self._failure, None
            raise failure

    def _announce(self):
        self._news.set()
        self._news = asyncio.Event()

    async def _read(self):
        try:
            while (body := await self.channel.receive()) is not None:
                await self._reading.wait()
                self._accept(json.loads(body))
                self._announce()
        except Exception as failure:
            self._failure = failure
        finally:
            self.ended = True
            for reply in self._replies.values():
                if not reply.done():
                    reply.set_result(None)
            self._announce()

    def _accept(self, message):
        assert message["jsonrpc"] == "2.0"
        self.messages.append(message)
        if "method" not in message:
            if reply := self._replies.pop(message["id"], None):
                reply.set_result(message)
            return
        incoming = Incoming(message["method"], message.get("params"), message.get("id"))
        if "id" in message:
            self.requests.append(incoming)
            self.spawn(self._answer(incoming))
            return
        self.notifications.append(incoming)
        self.observe(incoming.method, incoming.params)
        handler = self._handlers.get(incoming.method)
        if handler and inspect.isawaitable(result := handler(incoming.params)):
            self.spawn(result)

    def observe(self, method, params):
        if method == "$/cancelRequest":
            for request in self.requests:
                request.withdrawn |= request.id == params["id"]

    async def _answer(self, request):
        try:
            if request.method not in self._handlers:
                raise RpcError(-32601, f"no handler for {request.method}")
            result = self._handlers[request.method](request.params)
            self.reply(request, await result if inspect.isawaitable(result) else result)
        except RpcError as error:
            self.send(id=request.id, error={"code": error.code, "message": error.message})

    async def disconnect(self):
        """Close the connection without a word. Returns the exit status, if there is a process."""
        self.resume_reading()
        for task in self._tasks:
            task.cancel()
        try:
            async with asyncio.timeout(PATIENCE):
                await self.channel.close()
                await asyncio.wait([self._reader])
                if self.process:
                    await self.process.wait()
        except TimeoutError:
            await self.channel.abort()
            raise AssertionError("the server outlived its connection") from None
        with contextlib.suppress(ConnectionError):
            self._raise_failure()
        return self.process and self.process.returncode

    async def kill(self):
        """End as a crashed editor does."""
        await self.channel.abort()
        await self.disconnect()


class _Call(asyncio.Task):
    id: int


def has_fields(params, fields):
    return all(params.get(name) == value for name, value in fields.items())
