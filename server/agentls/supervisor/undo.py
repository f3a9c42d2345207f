"""Which turn is undone or redone next, and doing it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from agentls.conversation.change import Aside
from agentls.conversation.store import turns
from agentls.conversation.store.turns import Family
from agentls.store.database import Database
from agentls.supervisor.agent import Agent, busy
from agentls.workspace.disk.paths import root_of
from agentls.workspace.edits.revert import Wish
from agentls.workspace.service import FileService
from agentls.workspace.store.reverts import Progress
from agentls_protocol import changes
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import FilesReverted

MAX_NAMED_FILES = 100
_TOP = Path("/")
_Line = list[tuple[Family, Progress]]


@dataclass
class Undo:
    _db: Database
    _files: FileService

    async def undo(
        self, agent: Agent, params: changes.UndoParams, *, redo: bool
    ) -> changes.UndoResult:
        if redo and params.include:
            raise AgentlsError(
                "invalid_params", "A redo takes no `include`: it restores all that was undone."
            )
        include = _paths(agent, params.include)
        wish = Wish(redo=redo, preview=params.preview, include=include, skip=params.skip)
        async with agent.controlled():
            agent.require_idle()
            line = await self._changed(await self._families(agent, params.turn_id))
            if params.turn_id is None:
                line = await self._next(line, include, redo=redo)
            elif include:
                line = await self._that_list(line, include)
            family = line[0][0] if line else None
            result = family and await self._revert(agent, family, wish)
            if not result or (params.turn_id and not _did_anything(result)):
                return _nothing(redo)
            if result.changed and not params.preview:
                await agent.conversation.commit(Aside(_note(result, redo)))
            return result

    async def since(
        self, agent: Agent, turn_ids: Collection[str], time: float
    ) -> list[changes.UndoResult]:
        """What these turns changed from then on, the latest first."""
        families = [
            family for family in await self._families(agent, None) if family.turn_id in turn_ids
        ]
        line = await self._changed(families)
        for family, _ in line:
            _require_ended(agent, family)
        results = [await self._revert(agent, family, Wish(since=time)) for family, _ in line]
        return list(filter(_did_anything, results))

    async def next_turn(
        self,
        workspaces: Collection[str],
        root: Path,
        params: changes.NextUndoParams,
    ) -> changes.NextUndo:
        families = await self._db.scan(lambda c: turns.of_workspaces(c, workspaces, params.turn_id))
        if params.turn_id is None:
            line = [one for one in await self._changed(families) if params.drafts or one[1].live]
            # Each agent's turns keep their own order, and agents go by when those changed files.
            firsts = {one[0].agent_id: one[0].turn_id for one in reversed(line) if one[1].to_undo}
            line.sort(key=lambda one: (one[0].turn_id not in firsts.values(), -one[1].latest))
            include = [root / name for name in params.include or ()]
            families = [family for family, _ in await self._next(line, include, redo=params.redo)]
        elif not families:
            raise AgentlsError("not_found", f"There is no turn {params.turn_id[:200]!r}.")
        if not families:
            return changes.NextUndo()
        return changes.NextUndo(agent_id=families[0].agent_id, turn_id=families[0].turn_id)

    async def changing_turns(self, agent: Agent, turn_id: str | None) -> list[str]:
        """Of one turn or of the whole agent, sub-agents included: those that may have changes."""
        if turn_id is None:
            families = await self._db.scan(lambda c: turns.with_descendants(c, agent.id))
        else:
            families = await self._families(agent, turn_id)
        return list(
            {turn for family, _ in await self._changed(families) for turn in family.members}
        )

    async def _revert(self, agent: Agent, family: Family, wish: Wish) -> changes.UndoResult:
        _require_ended(agent, family)
        result = await self._files.revert(family.members, agent.roots, wish)
        if result.changed and not wish.preview:
            await agent.conversation.commit(
                FilesReverted(
                    reverted_turn_id=family.turn_id,
                    redo=wish.redo,
                    changed=result.changed,
                    summary=result.summary,
                )
            )
        return result.model_copy(update={"turn_id": family.turn_id})

    async def _families(self, agent: Agent, turn_id: str | None) -> list[Family]:
        found = await self._db.scan(lambda db: turns.of_agent(db, agent.id, turn_id))
        if turn_id is not None and not found:
            raise AgentlsError("not_found", f"The agent {agent.id} has no turn {turn_id[:200]!r}.")
        return found

    async def _changed(self, families: Sequence[Family]) -> _Line:
        """Those that changed files, each with its members' progress added up."""
        undone_at = {turn: time for family in families for turn, time in family.undone_at.items()}
        known = await self._files.progress(
            [turn for f in families for turn in f.members], undone_at
        )
        parts = [(f, [known[turn] for turn in f.members if turn in known]) for f in families]
        return [(f, Progress._make(map(max, zip(*each, strict=True)))) for f, each in parts if each]

    async def _next(self, line: _Line, include: Sequence[Path], *, redo: bool) -> _Line:
        """The turn that is next in line, if there is one."""
        tried = sorted((one for one in line if one[1].tried_at), key=lambda one: -one[1].tried_at)
        if redo:
            return [one for one in tried if one[1].to_redo][:1]
        first = [one for one in line if one[1].to_undo][:1]
        # The user has the names from the last undo, or from a preview of the next.
        return await self._that_list(tried[:1] + first, include) if include else first

    async def _that_list(self, line: _Line, include: Sequence[Path]) -> _Line:
        """A word about some files must not set off the undo of a turn that never listed them."""
        for one in line:
            trial = await self._files.revert(one[0].members, [_TOP], Wish(preview=True))
            listed = [_TOP / problem.path for problem in (*trial.unclear, *trial.conflicts)]
            if all(any(root_of(path, [given]) for path in listed) for given in include):
                return [one]
        names = ", ".join(map(str, include))[:500]
        raise AgentlsError(
            "invalid_params",
            f"Nothing was changed: this undo does not list all of {names} as unclear. "
            "If another turn's undo did, name that turn.",
        )


def _require_ended(agent: Agent, family: Family) -> None:
    for turn in agent.family_turns.values():
        if turn.id in family.members:
            raise busy(turn.conversation)


def _paths(agent: Agent, names: Sequence[str] | None) -> list[Path]:
    return [agent.roots[0] / name for name in names or ()]


def _did_anything(result: changes.UndoResult) -> bool:
    return bool(result.changed or result.conflicts or result.unclear or result.uncaptured)


def _nothing(redo: bool) -> changes.UndoResult:
    summary = f"There is nothing to {'redo' if redo else 'undo'}."
    return changes.UndoResult(
        summary=summary, changed=[], diff="", conflicts=[], unclear=[], uncaptured=[]
    )


def _note(result: changes.UndoResult, redo: bool) -> str:
    did = "restored your undone changes" if redo else "undid your changes"
    note = f"The user {did} to: {', '.join(result.changed[:MAX_NAMED_FILES])}"
    left = [problem.path for problem in (*result.conflicts, *result.uncaptured)]
    if left:
        note += f"\nThat was not, or not wholly, possible for: {', '.join(left[:MAX_NAMED_FILES])}"
    return note
