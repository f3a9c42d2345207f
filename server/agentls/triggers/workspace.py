"""The triggers of one workspace, and the feeds of the roots that they watch."""

import asyncio
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from agentls.config.locations import Locations
from agentls.supervisor.host import Attachment, Host
from agentls.system.tasks import Tasks
from agentls.triggers.backlog import Chain
from agentls.triggers.chains import Chains, cut, is_own
from agentls.triggers.feed import Change, Feed
from agentls.triggers.reports import describe, explain
from agentls.triggers.rule import Rule, triggers_of
from agentls.triggers.runner import Runner, Site
from agentls.workspace.disk.globs import compile_globs
from agentls.workspace.disk.ignore import Ignores
from agentls.workspace.disk.paths import outermost, relative, root_of
from agentls.workspace.service import FileService
from agentls_protocol.editor import EditorDiagnostic
from agentls_protocol.triggers import Explanation, TriggerInfo, Triggers

QUIET_SECONDS = 3600
"""How long a message is not repeated."""


class WorkspaceTriggers:
    def __init__(
        self,
        new_runner: Callable[[Site, Rule], Runner],
        chains: Chains,
        files: FileService,
        locations: Locations,
        host: Host,
        tasks: Tasks,
        path: Path,
    ) -> None:
        self._new_runner = new_runner
        self._files, self._locations, self._host, self._tasks = files, locations, host, tasks
        self.path = path
        self.chains = chains
        self.runners: dict[str, Runner] = {}
        self.feeds: dict[Path, Feed] = {}
        self._feeding: dict[Path, asyncio.Task[None]] = {}
        self._globs: tuple[str, ...] = ()
        self._said: dict[str, float] = {}
        self._in_order = asyncio.Lock()

    @property
    def waits_for_git(self) -> bool:
        return any(feed.waits_for_git for feed in self.feeds.values())

    def update(self, attached: Sequence[Attachment]) -> None:
        """`attached` has the earliest client first."""
        rules = self._rules(attached)
        before = {name: (r.rule.trigger, r.rule.active) for name, r in self.runners.items()}
        for name in self.runners.keys() - rules.keys():
            self.runners.pop(name).stop()
        for name, rule in rules.items():
            if name in self.runners:
                self.runners[name].update(rule)
            else:
                self.runners[name] = self._new_runner(self, rule)
        arrivals = [each.arriving_since for each in attached if each.runs_triggers]
        self._update_feeds(
            [rule for rule in rules.values() if rule.active and rule.watches_files],
            min(filter(None, arrivals), default=time.time_ns()),
        )
        active = any(rule.active for rule in rules.values())
        if active or before != {name: (rule.trigger, rule.active) for name, rule in rules.items()}:
            self._host.broadcast(self.path, "trigger/changed", Triggers(triggers=[], active=active))

    async def describe(self) -> list[TriggerInfo]:
        await self.catch_up()
        return [await describe(runner) for _, runner in sorted(self.runners.items())]

    async def explain(self, path: Path, runners: Sequence[Runner]) -> list[Explanation]:
        await self.catch_up()
        return [await explain(runner, self.feeds.values(), path) for runner in runners]

    async def catch_up(self) -> None:
        for feed in list(self.feeds.values()):
            await feed.catch_up()

    def say_once(self, message: str, seconds: float = QUIET_SECONDS) -> bool:
        """Returns whether it was news."""
        now = time.time()
        self._said = {said: until for said, until in self._said.items() if until > now}
        if message in self._said:
            return False
        self._said[message] = now + seconds
        self._host.warn(self.path, message)
        return True

    def unsay(self, prefix: str) -> None:
        """Messages that start so are news again."""
        self._said = {said: at for said, at in self._said.items() if not said.startswith(prefix)}

    def announce(self, runner: Runner) -> None:
        async def tell() -> None:
            async with self._in_order:
                changed = Triggers(triggers=[await describe(runner)])
                self._host.broadcast(self.path, "trigger/changed", changed)

        if not self._tasks.closing:
            self._tasks.spawn(tell())

    def typed_in(self, path: Path) -> None:
        """Code that is being typed is full of errors."""
        for runner in self.runners.values():
            if path in runner.backlog.batch.errors:
                runner.backlog.stir()

    async def diagnosed(
        self, path: Path, now: Sequence[EditorDiagnostic], new: Sequence[EditorDiagnostic]
    ) -> None:
        rules = ((runner, runner.rule) for runner in self.runners.values())
        runners = [r for r, rule in rules if rule.active and rule.trigger.diagnostics]
        if not (runners := [runner for runner in runners if not runner.rule.objection(path)]):
            return
        editing = {runner for runner in runners if runner.run and runner.run.written}
        async with self._in_order:
            chain = await self._behind_errors(path) if new else None
            for runner in runners:
                runner.backlog.keep_errors(path, now)
                severities = ("error", runner.rule.trigger.diagnostics)
                wanted = [diagnostic for diagnostic in new if diagnostic.severity in severities]
                if chain is None or not wanted:
                    continue
                if runner in editing or is_own(chain, runner.rule.id):
                    runner.backlog.note(
                        [path], "Dropped: the agent's own edits brought the errors."
                    )
                elif self._may_follow(chain, runner, path):
                    runner.backlog.add_errors(path, wanted, chain)
                    runner.wake()

    async def _behind_errors(self, path: Path) -> Chain | None:
        """None for an ignored file."""
        files, home = self._files, self._locations.home
        name = relative(path, self.path) or ""
        if await asyncio.to_thread(lambda: Ignores(self.path, home).covers(name, folder=False)):
            return None
        buffer = await files.buffers.settled(path)
        if buffer and buffer.modified:
            agents = buffer.agents if buffer.standing(buffer.base) == "agent" else ()
            return max([await self.chains.of(agent) for agent in list(agents)], key=len, default=())
        author = await asyncio.to_thread(files.author, path)
        return await self.chains.of(author[0]) if author else ()

    async def _deliver(self, changes: list[Change]) -> None:
        agents = {change.author[0] for change in changes if change.author}
        chains = {agent: await self.chains.of(agent) for agent in agents}
        for count, change in enumerate(changes, 1):
            chain = chains[change.author[0]] if change.author else self._unrecorded(change)
            for runner in self.runners.values():
                rule = runner.rule
                if not (rule.active and rule.watches_files) or rule.objection(change.path):
                    continue
                if is_own(chain, rule.id):
                    runner.backlog.add_own(change)
                else:
                    runner.backlog.add(change, None if cut(chain, rule.id) else chain)
                    self._may_follow(chain, runner, change.path)
                    runner.wake()
            if count % 200 == 0:
                await asyncio.sleep(0)

    def _unrecorded(self, change: Change) -> Chain:
        if change.saved or change.before.digest == change.after.digest:
            return ()
        runs = (runner.run for runner in self.runners.values())
        return next((run.chain for run in runs if run and run.may_have_written(change.path)), ())

    def _may_follow(self, chain: Chain, runner: Runner, path: Path) -> bool:
        if why := cut(chain, runner.rule.id):
            runner.backlog.note([path], f"It started no run: {why}")
            self.say_once(f"{runner.rule.id} did not run: {why}")
        return not why

    def _rules(self, attached: Sequence[Attachment]) -> dict[str, Rule]:
        """Where clients have different `--config` folders, the latest one's trigger counts."""
        rules = {}
        for each in sorted(attached, key=lambda each: each.runs_triggers):
            alike = (o for o in attached if o.runs_triggers == each.runs_triggers)
            folder = each.client.hello.config_dir
            roots = outermost(
                [r for o in alike if o.client.hello.config_dir == folder for r in o.roots]
            )
            for name, profile, trigger in triggers_of(each.config):
                rule = Rule(
                    name, trigger, profile, each.config, each.client, roots, each.runs_triggers
                )
                try:
                    compile_globs(rule.globs), compile_globs(tuple(trigger.exclude))
                except ValueError as error:
                    self.say_once(f"{name} cannot run: {error}.")
                else:
                    rules[name] = rule
        return rules

    def _update_feeds(self, rules: Sequence[Rule], since_ns: int) -> None:
        roots = outermost([root for rule in rules for root in rule.roots])
        for root in self.feeds.keys() - set(roots):
            del self.feeds[root]
            self._feeding.pop(root).cancel()
        globs = tuple(sorted({glob for rule in rules for glob in rule.globs}))
        for root in roots:
            if is_new := root not in self.feeds:
                env = next(r.client.hello.env for r in rules if root_of(root, r.roots))
                self.feeds[root] = Feed(
                    self._files, self._locations, root, env, self._deliver, self._warn
                )
                self._feeding[root] = self._tasks.spawn(self.feeds[root].run())
            if is_new or globs != self._globs:
                prefix = "" if root == self.path else f"{relative(root, self.path)}/"
                self.feeds[root].want(_Wanted(prefix, rules), since_ns)
        self._globs = globs

    def _warn(self, message: str) -> None:
        self.say_once(message, float("inf"))


class _Wanted:
    """Whether any trigger's globs match a name below one root."""

    def __init__(self, prefix: str, rules: Sequence[Rule]) -> None:
        self._prefix = prefix
        self._patterns = list({compile_globs(rule.globs) for rule in rules})

    def __call__(self, name: str) -> bool:
        name = self._prefix + name
        return any(pattern.match(name) for pattern in self._patterns)
