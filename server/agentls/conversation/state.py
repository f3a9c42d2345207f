"""Key-value state of a turn, an agent or a workspace."""

import re

from agentls.conversation.change import Commit
from agentls.conversation.records import Identity, Progress
from agentls.conversation.store import state as store
from agentls.store.database import Database, encode
from agentls_protocol.control import StateScope
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import StateChanged
from agentls_protocol.wire import Json

MAX_KEYS = 256
MAX_KEY_CHARS = 200
MAX_VALUE_BYTES = 64 * 1024
_QUOTE = re.compile(r"\{\{\s*state\.([^{}\s]+)\s*\}\}")


class State:
    def __init__(self, db: Database, owner: Identity, progress: Progress, commit: Commit) -> None:
        self._db = db
        self._owner = owner
        self._progress = progress
        self._commit = commit

    async def by_scope(self) -> Json:
        return await store.read(self._db, self._owner)

    async def merged(self) -> Json:
        """A narrower scope hides the same key of a wider one."""
        state = await self.by_scope()
        return {**state["workspace"], **state["agent"], **state["turn"]}

    async def set(self, scope: StateScope, key: str, value: object) -> None:
        """None removes the key."""
        if not 0 < len(key) <= MAX_KEY_CHARS or len(encode(value)) > MAX_VALUE_BYTES:
            limits = f"1 to {MAX_KEY_CHARS} characters, and a value up to {MAX_VALUE_BYTES:,} bytes"
            raise AgentlsError("too_large", f"A key has {limits}.")
        if value is not None and await store.others(self._db, self._owner, scope, key) >= MAX_KEYS:
            raise AgentlsError("too_large", f"The {scope} state has {MAX_KEYS} keys. Remove some.")
        changed = StateChanged(turn_id=self._progress.turn_id, scope=scope, key=key, value=value)
        await self._commit(changed, store.put(self._owner, scope, key, value))

    async def quote(self, text: str) -> str:
        """Fill in each `{{state.KEY}}`. A key that is not set becomes nothing."""
        if not _QUOTE.search(text):
            return text
        state = await self.merged()

        def value(match: re.Match[str]) -> str:
            found = state.get(match[1], "")
            return found if isinstance(found, str) else encode(found)

        return _QUOTE.sub(value, text)
