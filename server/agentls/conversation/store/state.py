"""The keys and values of each scope."""

from typing import get_args

from agentls.conversation.records import Identity
from agentls.store.database import Database, Write, decode, encode, statement
from agentls_protocol.control import StateScope
from agentls_protocol.wire import Json


async def read(db: Database, agent: Identity) -> Json:
    scopes = {_owner(agent, scope): scope for scope in get_args(StateScope)}
    select = "SELECT owner, key, value FROM state WHERE owner IN (?, ?, ?)"
    state: Json = {scope: {} for scope in scopes.values()}
    for owner, key, value in await db.rows(select, *scopes):
        state[scopes[owner]][decode(key)] = decode(value)
    return state


async def others(db: Database, agent: Identity, scope: StateScope, key: str) -> int:
    """How many keys the scope has beside this one."""
    select = "SELECT count(*) FROM state WHERE owner = ? AND key != ?"
    return int((await db.rows(select, _owner(agent, scope), encode(key)))[0][0])


def put(agent: Identity, scope: StateScope, key: str, value: object) -> Write:
    place = _owner(agent, scope), encode(key)
    if value is None:
        return statement("DELETE FROM state WHERE owner = ? AND key = ?", *place)
    agent_id = None if scope == "workspace" else agent.id
    return statement("REPLACE INTO state VALUES (?, ?, ?, ?)", *place, agent_id, encode(value))


def clear_turn(agent: Identity) -> Write:
    return statement("DELETE FROM state WHERE owner = ?", _owner(agent, "turn"))


def _owner(agent: Identity, scope: StateScope) -> str:
    return agent.workspace_uri if scope == "workspace" else f"{scope} {agent.id}"
