"""The task board. `actor` is a member's name, or `USER`."""

import itertools
from collections import Counter
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from agentls.teams.records import LEAD, USER
from agentls.teams.team import Team
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import TaskChanged
from agentls_protocol.teams import Task, TaskStatus

MAX_TASKS = 1000
STEP_PREFIX = "step-"
OPEN = ("pending", "in_progress")


def draft_task(task_id: str | None, title: str, description: str, after: Sequence[str]) -> Task:
    """For `add`, which numbers one without an id."""
    if not title.strip():
        raise AgentlsError("invalid_params", "title: a task needs one.")
    return Task(
        task_id=task_id or "",
        title=" ".join(title.split()),
        description=description,
        status="pending",
        depends_on=_tidy(after),
        blocked=False,
    )


def add(team: Team, tasks: Sequence[Task]) -> None:
    """They may depend on each other, in any order."""
    if len(team.tasks) + len(tasks) > MAX_TASKS:
        raise AgentlsError("too_large", f"A board holds at most {MAX_TASKS:,} tasks.")
    taken = {*team.tasks, *(task.task_id for task in tasks)}
    numbers = (str(n) for n in itertools.count(len(team.tasks) + 1) if str(n) not in taken)
    for task in tasks:
        task.task_id = task.task_id or next(numbers)
        if team.tasks.setdefault(task.task_id, task) is not task:
            raise AgentlsError("conflict", f"A task with the id {task.task_id} exists.")
    _check_graph(team, tasks)
    for task in tasks:
        task.blocked = bool(_unmet(team, task))
        _store(team, task)


def set_plan(team: Team, actor: str, steps: Sequence[tuple[str, TaskStatus]]) -> None:
    """Each place in the list is one task. Those beyond its end are cancelled."""
    wanted = {}
    for number, (title, status) in enumerate(steps, 1):
        task = draft_task(f"{STEP_PREFIX}{number}", title, "", ())
        task.status, task.owner = status, None if status == "pending" else actor
        wanted[task.task_id] = task
    for task in team.tasks.values():
        if task.task_id.startswith(STEP_PREFIX) and task.task_id not in wanted:
            wanted[task.task_id] = task.model_copy(update={"status": "cancelled", "owner": None})
    for task_id, task in wanted.items():
        if team.tasks.get(task_id) != task:
            team.tasks[task_id] = task
            _store(team, task)


def in_progress(team: Team, name: str) -> list[Task]:
    return [t for t in team.tasks.values() if t.owner == name and t.status == "in_progress"]


def next_ready(team: Team, name: str, *, unowned: bool = True) -> Task | None:
    """One that was assigned to the member comes before one that is free for all."""
    ready = [t for t in team.tasks.values() if t.status == "pending" and not t.blocked]
    owners = (name, None) if unowned else (name,)
    return next((task for owner in owners for task in ready if task.owner == owner), None)


def claim(team: Team, name: str, task_id: str | None = None) -> Task:
    task = next_ready(team, name) if task_id is None else find(team, task_id)
    if task is None:
        raise AgentlsError("not_found", f"No task is ready. {summary(team)}")
    if task.owner not in (None, name):
        raise AgentlsError("conflict", f"Task {task.task_id} belongs to {task.owner}.")
    if task.status not in OPEN:
        raise AgentlsError("conflict", f"Task {task.task_id} is {task.status}.")
    _apply(team, task, "in_progress", name, task.depends_on)
    return task


def update(
    team: Team,
    actor: str,
    task_id: str,
    status: TaskStatus | None,
    owner: str | None,
    after: Sequence[str] | None,
) -> Task:
    """None leaves a field alone, and an empty `owner` frees the task."""
    task = find(team, task_id)
    if actor not in (USER, LEAD):
        if task.owner != actor:
            whose = f"It belongs to {task.owner}." if task.owner else "Claim it first."
            raise AgentlsError("denied", f"Task {task.task_id} is not yours. {whose}")
        team.record.news = True
    if task.status == "completed" and actor != USER and status not in (None, "completed"):
        raise AgentlsError("conflict", f"Task {task.task_id} is completed. Add a new one.")
    if owner is not None:
        owner = team.named(owner).name if owner.strip() else None
        if status is None and task.status == "in_progress" and owner != task.owner:
            status = "pending"
    elif status == "pending" and task.status != "pending":
        owner = None
    else:
        owner = task.owner or (actor if status == "in_progress" and actor != USER else None)
    _apply(team, task, status or task.status, owner, task.depends_on if after is None else after)
    return task


def release(team: Team, name: str, *, assigned_too: bool = False) -> list[Task]:
    """Give a member's unfinished tasks back to the board. Nobody else's are touched."""
    statuses = OPEN if assigned_too else ("in_progress",)
    tasks = [t for t in team.tasks.values() if t.owner == name and t.status in statuses]
    for task in tasks:
        _apply(team, task, "pending", None, task.depends_on)
    return tasks


def describe(task: Task, *, full: bool = False) -> str:
    facts = ["blocked" if task.blocked else task.status, task.owner]
    facts.append(f"after {' '.join(task.depends_on)}" if task.depends_on else None)
    line = f"{task.task_id} [{', '.join(filter(None, facts))}] {task.title}"
    return f"{line}\n{task.description}" if full and task.description else line


def summary(team: Team) -> str:
    counts = Counter("blocked" if task.blocked else task.status for task in team.tasks.values())
    listed = ", ".join(f"{count} {status}" for status, count in counts.items())
    return f"Tasks: {listed}." if counts else "The board is empty."


def _apply(
    team: Team, task: Task, status: TaskStatus, owner: str | None, after: Sequence[str]
) -> None:
    before = task.model_copy()
    task.status, task.owner, task.depends_on = status, owner, _tidy(after)
    if task.depends_on != before.depends_on:
        _check_graph(team, [task])
    unmet = _unmet(team, task)
    moved = (status, task.depends_on) != (before.status, before.depends_on)
    if unmet and moved and status in ("in_progress", "completed"):
        raise AgentlsError("conflict", f"Task {task.task_id} waits for: {', '.join(unmet)}.")
    task.blocked = bool(unmet) and status == "pending"
    if task != before:
        _store(team, task)
    if status == "completed" != before.status:
        team.record.streak = 0
    for other in team.tasks.values():
        waits = other.status == "pending" and task.task_id in other.depends_on
        if waits and other.blocked != bool(_unmet(team, other)):
            other.blocked = not other.blocked
            _store(team, other)


def _unmet(team: Team, task: Task) -> list[str]:
    return [one for one in task.depends_on if team.tasks[one].status != "completed"]


def _check_graph(team: Team, changed: Sequence[Task]) -> None:
    for task in changed:
        for task_id in task.depends_on:
            find(team, task_id)
    try:
        TopologicalSorter({t.task_id: t.depends_on for t in team.tasks.values()}).prepare()
    except CycleError as error:
        message = f"These tasks would wait for each other: {' -> '.join(error.args[1])}."
        raise AgentlsError("conflict", message) from None


def find(team: Team, task_id: str) -> Task:
    if not (task := team.tasks.get(task_id.strip())):
        raise AgentlsError("not_found", f"The board has no task {task_id[:200]!r}.")
    return task


def _tidy(task_ids: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(map(str.strip, task_ids)))


def _store(team: Team, task: Task) -> None:
    team.parts.append(TaskChanged(turn_id=team.turn_id, task=task.model_copy()))
    team.parts.append(team.store.put_task(task))
