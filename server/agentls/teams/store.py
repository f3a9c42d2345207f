"""All the SQL of one team: its record, tasks, mail, and the ends of its members' turns."""

import sqlite3
from collections.abc import Sequence

from agentls.store.database import Database, Write, decode, encode, id_list, statement
from agentls.teams.records import BOARD, LEAD, REQUESTS, Member, TeamRecord
from agentls_protocol.agents import TurnResult
from agentls_protocol.errors import AgentlsError
from agentls_protocol.teams import Mail, Task

MAX_AT_ONCE = 50
MAX_CHARS_AT_ONCE = 50_000
MAX_LISTED = 500
MAX_KEPT = 5000
_UNANSWERED = (
    f"kind IN {REQUESTS} AND NOT EXISTS (SELECT 1 FROM mail AS r WHERE r.reply_to = mail.id)"
)


class TeamStore:
    """A `Write` takes effect when its change is stored, so no query sees it before."""

    def __init__(self, db: Database, lead_id: str) -> None:
        self._db = db
        self._lead_id = lead_id

    async def load(self) -> tuple[TeamRecord, dict[str, Task]]:
        def read(connection: sqlite3.Connection) -> tuple[TeamRecord, dict[str, Task]]:
            key = (self._lead_id,)
            row = connection.execute("SELECT data FROM teams WHERE lead_id = ?", key).fetchone()
            alone = TeamRecord(members=[Member(name=LEAD, agent_id=self._lead_id)])
            rows = connection.execute(
                "SELECT data FROM tasks WHERE lead_id = ? ORDER BY rowid", key
            )
            tasks = [Task.model_validate_json(data) for (data,) in rows.fetchall()]
            record = TeamRecord.model_validate_json(row[0]) if row else alone
            return record, {task.task_id: task for task in tasks}

        return await self._db.read(read)

    def put_record(self, record: TeamRecord) -> Write:
        data = encode(record.to_json())
        return statement("REPLACE INTO teams VALUES (?, ?)", self._lead_id, data)

    def put_task(self, task: Task) -> Write:
        return statement(
            "INSERT INTO tasks VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET data = excluded.data",
            *(self._lead_id, task.task_id, encode(task.to_json())),
        )

    async def tasks_in_progress(self, name: str) -> list[str]:
        rows = await self._db.rows(
            "SELECT id FROM tasks WHERE lead_id = ? AND json_extract(data, '$.owner') = ?"
            " AND json_extract(data, '$.status') = 'in_progress'",
            *(self._lead_id, name),
        )
        return [task_id for (task_id,) in rows]

    # Mail

    def add_mail(self, mail: Mail, turn_id: str | None, *, wakes: bool) -> Write:
        return statement(
            "INSERT INTO mail VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(mail.mail_id, self._lead_id, mail.to, mail.kind, mail.reply_to, wakes, turn_id),
            *("" if mail.delivered else None, encode(mail.to_json())),
        )

    def take(self, mail: Sequence[Mail], turn_id: str) -> Write:
        update = "UPDATE mail SET taken_by = ? WHERE id IN (SELECT value FROM json_each(?))"
        return statement(update, turn_id, id_list([one.mail_id for one in mail]))

    def give_back(self, turn_id: str) -> Write:
        return statement(
            "UPDATE mail SET taken_by = NULL, data = json_set(data, '$.delivered', json('true'))"
            " WHERE lead_id = ? AND taken_by = ?",
            *(self._lead_id, turn_id),
        )

    async def given_back(self) -> set[str]:
        """The unread mail that a turn has had before."""
        again = await self._mail("taken_by IS NULL AND json_extract(data, '$.delivered')")
        return {one.mail_id for one in again}

    def drop_assignments(self, name: str) -> Write:
        return statement(
            "UPDATE mail SET taken_by = '' WHERE lead_id = ? AND taken_by IS NULL AND recipient = ?"
            " AND json_extract(data, '$.sender') = ?",
            *(self._lead_id, name, BOARD),
        )

    def prune(self) -> Write:
        return statement(
            f"DELETE FROM mail WHERE lead_id = ?1 AND taken_by NOT NULL AND NOT ({_UNANSWERED})"
            " AND rowid <= (SELECT rowid FROM mail WHERE lead_id = ?1"
            f" ORDER BY rowid DESC LIMIT 1 OFFSET {MAX_KEPT})",
            self._lead_id,
        )

    async def count_unread(self, name: str) -> int:
        count = "SELECT count(*) FROM mail WHERE lead_id = ? AND taken_by IS NULL AND recipient = ?"
        return int((await self._db.rows(count, self._lead_id, name))[0][0])

    async def unread(self, name: str) -> list[Mail]:
        """The oldest, and no more than one request should carry."""
        unread = f"taken_by IS NULL AND recipient = ? ORDER BY rowid LIMIT {MAX_AT_ONCE}"
        found = await self._mail(unread, name)
        while found[1:] and sum(len(one.text) for one in found) > MAX_CHARS_AT_ONCE:
            found.pop()
        return found

    async def to_be_woken(self) -> set[str]:
        select = "SELECT recipient FROM mail WHERE lead_id = ? AND taken_by IS NULL AND wakes"
        return {name for (name,) in await self._db.rows(f"{select} GROUP BY 1", self._lead_id)}

    async def latest(self) -> list[Mail]:
        return (await self._mail(f"true ORDER BY rowid DESC LIMIT {MAX_LISTED}"))[::-1]

    async def read_in(self, turn_id: str) -> list[Mail]:
        return await self._mail("taken_by = ?", turn_id)

    async def sent_in(self, turn_id: str) -> list[Mail]:
        return await self._mail("sent_in = ?", turn_id)

    async def unanswered(self, turn_id: str | None = None) -> list[Mail]:
        """All open requests, or those that a turn has read."""
        if turn_id:
            return await self._mail(f"taken_by = ? AND {_UNANSWERED}", turn_id)
        return await self._mail(_UNANSWERED)

    async def reply_to(self, mail_id: str) -> Mail | None:
        return next(iter(await self._mail("reply_to = ?", mail_id)), None)

    async def request(self, mail_id: str) -> Mail:
        if not (found := await self._mail(f"id = ? AND kind IN {REQUESTS}", mail_id.strip())):
            raise AgentlsError("not_found", f"The team has no request {mail_id[:200]!r}.")
        return found[0]

    async def _mail(self, condition: str, *values: object) -> list[Mail]:
        select = f"SELECT data, taken_by NOT NULL FROM mail WHERE lead_id = ? AND {condition}"
        return [
            Mail.model_validate_json(data).model_copy(update={"delivered": bool(taken)})
            for data, taken in await self._db.rows(select, self._lead_id, *values)
        ]

    # What must happen exactly once

    def add_ending(self, agent_id: str, result: TurnResult) -> Write:
        row = (self._lead_id, agent_id, encode(result.to_json()))
        return statement("INSERT INTO endings VALUES (?, ?, ?)", *row)

    async def first_ending(self) -> tuple[str, TurnResult, Write] | None:
        """Its agent, its result, and the write that marks it as settled."""
        select = "SELECT rowid, agent_id, result FROM endings WHERE lead_id = ? ORDER BY rowid"
        for number, agent_id, data in await self._db.rows(f"{select} LIMIT 1", self._lead_id):
            settled = statement("DELETE FROM endings WHERE rowid = ?", number)
            return agent_id, TurnResult.model_validate_json(data), settled
        return None

    def add_receipt(self, agent_id: str, call_key: str, text: str) -> Write:
        row = (agent_id, encode(call_key), encode(text))
        return statement("REPLACE INTO receipts VALUES (?, ?, ?)", *row)

    async def receipt(self, agent_id: str, call_key: str) -> str | None:
        select = "SELECT text FROM receipts WHERE agent_id = ? AND call_key = ?"
        rows = await self._db.rows(select, agent_id, encode(call_key))
        return decode(rows[0][0]) if rows else None
