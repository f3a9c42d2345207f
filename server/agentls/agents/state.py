"""Key-value state of a turn, an agent or a workspace."""

import re
import sqlite3
from typing import TYPE_CHECKING, get_args

from agentls.store.database import Write, decode, encode
from agentls_protocol.control import StateScope
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import StateChanged
from agentls_protocol.wire import Json

if TYPE_CHECKING:
    from agentls.agents.agent import Agent

MAX_KEYS = 256
MAX_KEY_CHARS = 200
MAX_VALUE_BYTES = 64 * 1024
_QUOTE = re.compile(r"\{\{\s*state\.([^{}\s]+)\s*\}\}")


def _owner(agent: "Agent", scope: StateScope) -> str:
    return agent.workspace_uri if scope == "workspace" else f"{scope} {agent.id}"


async def read_state(agent: "Agent", *, merged: bool = False) -> Json:
    """By scope; or `merged`, where a narrower scope hides the same key of a wider one."""
    scopes = {_owner(agent, scope): scope for scope in get_args(StateScope)}
    select = "SELECT owner, key, value FROM state WHERE owner IN (?, ?, ?)"
    state: Json = {scope: {} for scope in scopes.values()}
    for owner, key, value in await agent.runtime.db.rows(select, *scopes):
        state[scopes[owner]][decode(key)] = decode(value)
    return {**state["workspace"], **state["agent"], **state["turn"]} if merged else state


async def set_state(agent: "Agent", scope: StateScope, key: str, value: object) -> None:
    """None removes the key. The agent must be claimed."""
    owner, data = _owner(agent, scope), encode(value)
    if not 0 < len(key) <= MAX_KEY_CHARS or len(data) > MAX_VALUE_BYTES:
        limits = f"1 to {MAX_KEY_CHARS} characters, and a value up to {MAX_VALUE_BYTES:,} bytes"
        raise AgentlsError("too_large", f"A key has {limits}.")
    count = "SELECT count(*) FROM state WHERE owner = ? AND key != ?"
    if value is not None and (await agent.runtime.db.rows(count, owner, encode(key))) >= [
        (MAX_KEYS,)
    ]:
        raise AgentlsError("too_large", f"The {scope} state has {MAX_KEYS} keys. Remove some.")

    def write(connection: sqlite3.Connection) -> None:
        connection.execute("DELETE FROM state WHERE owner = ? AND key = ?", (owner, encode(key)))
        if value is not None:
            agent_id = None if scope == "workspace" else agent.id
            row = (owner, encode(key), agent_id, data)
            connection.execute("INSERT INTO state VALUES (?, ?, ?, ?)", row)

    turn_id = agent.turn.id if agent.turn else None
    await agent.commit(StateChanged(turn_id=turn_id, scope=scope, key=key, value=value), write)


def clear_turn_state(agent: "Agent") -> Write:
    return lambda db: db.execute("DELETE FROM state WHERE owner = ?", (_owner(agent, "turn"),))


async def quote_state(agent: "Agent", text: str) -> str:
    """Fill in each `{{state.KEY}}`. A key that is not set becomes nothing."""
    if not _QUOTE.search(text):
        return text
    state = await read_state(agent, merged=True)

    def value(match: re.Match[str]) -> str:
        found = state.get(match[1], "")
        return found if isinstance(found, str) else encode(found)

    return _QUOTE.sub(value, text)
