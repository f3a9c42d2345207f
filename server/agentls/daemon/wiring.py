"""Builds every service, and gives each only those that it uses."""

import asyncio
from collections.abc import Callable
from functools import partial

from agentls.commands.builtin import BuiltinCommands
from agentls.commands.catalog import Catalog
from agentls.commands.files import FileCommands
from agentls.commands.mcp import McpContent
from agentls.config.loader import ConfigLoader
from agentls.config.locations import Locations
from agentls.daemon.clients import Clients
from agentls.daemon.config_watch import ConfigWatch
from agentls.daemon.editor_knowledge import EditorKnowledge
from agentls.daemon.handlers.agents import AgentHandlers
from agentls.daemon.handlers.approvals import ApprovalHandlers
from agentls.daemon.handlers.commands import CommandHandlers
from agentls.daemon.handlers.configuration import ConfigurationHandlers
from agentls.daemon.handlers.conversation import ConversationHandlers
from agentls.daemon.handlers.drafts import DraftHandlers
from agentls.daemon.handlers.extensions import ExtensionHandlers
from agentls.daemon.handlers.files import FileHandlers
from agentls.daemon.handlers.findings import FindingHandlers
from agentls.daemon.handlers.jobs import JobHandlers
from agentls.daemon.handlers.mcp import McpHandlers
from agentls.daemon.handlers.previews import PreviewHandlers
from agentls.daemon.handlers.queues import QueueHandlers
from agentls.daemon.handlers.setup import SetupHandlers
from agentls.daemon.handlers.table import Handlers
from agentls.daemon.handlers.talks import TalkHandlers
from agentls.daemon.handlers.teams import TeamHandlers
from agentls.daemon.handlers.triggers import TriggerHandlers
from agentls.daemon.handlers.turns import TurnHandlers
from agentls.daemon.tracing import Tracing
from agentls.daemon.workspaces import Workspaces
from agentls.findings.board import Board
from agentls.findings.reviews import Reviews
from agentls.images.extension import Images
from agentls.masking.mask import Masks
from agentls.mcp.launch import TokenStore
from agentls.mcp.pool import McpPool
from agentls.models.pool import Models
from agentls.models.setup.keys import SavedKeys
from agentls.sandbox.probe import SandboxProbe
from agentls.store.database import Database
from agentls.supervisor.adoption import Adoption
from agentls.supervisor.branches import Branches
from agentls.supervisor.drafts import DraftActions
from agentls.supervisor.extension import SupervisorExtension
from agentls.supervisor.lifecycle import Lifecycle
from agentls.supervisor.preview import Previews
from agentls.supervisor.registry import Registry
from agentls.supervisor.review import Review
from agentls.supervisor.runs import Runs
from agentls.supervisor.scripting.client_commands import ClientCommands
from agentls.supervisor.scripting.named_turns import NamedTurns
from agentls.supervisor.setups import Setups
from agentls.supervisor.steps import TurnSteps
from agentls.supervisor.supervisor import Supervisor
from agentls.supervisor.undo import Undo
from agentls.system.leases import Leases
from agentls.system.tasks import Tasks
from agentls.system.waking import Signal
from agentls.teams.children import Children
from agentls.teams.dispatcher import Dispatcher
from agentls.teams.dispatchers import Dispatchers
from agentls.teams.extension import Delegation
from agentls.teams.roster import Roster
from agentls.teams.subagents import Subagents
from agentls.teams.teams import Teams
from agentls.teams.tools.catalog import team_tools
from agentls.tools.catalog import builtin_tools
from agentls.tools.shell.jobs import Jobs
from agentls.triggers.chains import Chains
from agentls.triggers.run import Launcher
from agentls.triggers.runner import Runner
from agentls.triggers.service import TriggerService
from agentls.triggers.workspace import WorkspaceTriggers
from agentls.turn.extension import TurnExtension
from agentls.turn.guides.guides import Guides
from agentls.turn.toolbox import Toolbox
from agentls.workspace.service import FileService
from agentls_protocol.configuration import DaemonStatus

_TOOL_GIVERS = (EditorKnowledge, Delegation, Reviews, Images)


class Wiring:
    """Only `Daemon` holds it."""

    def __init__(self, locations: Locations, status: Callable[[], DaemonStatus]) -> None:
        self._locations = locations
        self._in_turns: list[TurnExtension] = []
        self._between_turns: list[SupervisorExtension] = []
        self.handlers = Handlers()
        self._wire_services()
        self._wire_agents()
        # The order in which features take part in a turn.
        self._wire_editors()
        self._wire_teams()
        self._wire_triggers()
        self._wire_findings()
        self._in_turns.append(Images(self._models))
        self._wire_tracing()
        self._wire_handlers(status)

    async def start(self) -> None:
        await self._db.open()
        self._leases.open()
        self._sandbox.start(self.tasks)
        self._board.start()
        self.tasks.spawn(self.files.tidy())
        self.tasks.spawn(ConfigWatch(self._loader, self.clients, self.workspaces).run())

    async def aclose(self) -> None:
        self.tasks.closing = True
        await self.supervisor.aclose()
        await self.tasks.aclose()
        await asyncio.gather(self._jobs.aclose(), self._mcp.aclose(), self._models.aclose())
        await self.files.aclose()
        await self._db.aclose()
        await self._tracing.flush()

    def _wire_services(self) -> None:
        locations = self._locations
        self.tasks, self.signal = Tasks(), Signal()
        self.clients = Clients(self.signal)
        self.files = FileService(locations)
        self._db = Database(locations.state / "agents.db")
        self._leases = Leases(locations.state / "leases")
        self._sandbox = SandboxProbe()
        self._keys = SavedKeys(locations.state)
        self._models = Models(locations, self._keys)
        self._masks = Masks(locations, self._keys)
        self._mcp = McpPool(TokenStore(locations.state / "mcp", self._masks.hide))
        self._jobs = Jobs()
        self._tools = builtin_tools(self._jobs)
        names = {tool.name for tool in self._tools}
        self.tool_names = names.union(*(giver.tool_names for giver in _TOOL_GIVERS))
        self._loader = ConfigLoader(locations, self.tool_names)

    def _wire_agents(self) -> None:
        db, host, files, jobs, tasks = self._db, self.clients, self.files, self._jobs, self.tasks
        loader, names, between = self._loader, self.tool_names, self._between_turns
        self.registry = registry = Registry(db, self._leases, host, self.signal, between)
        masks = self._masks
        self._setups = setups = Setups(loader, self._sandbox, files, masks, self._models, host)
        toolbox = Toolbox(self._tools, names, self._in_turns, self._mcp)
        steps = partial(TurnSteps, setups, toolbox, Guides(), host, self._in_turns)
        runs = Runs(registry, host, tasks, self._in_turns, between)
        self.supervisor = Supervisor(registry, runs, steps, host, jobs, tasks, between)
        self.lifecycle = Lifecycle(db, registry, loader, setups, files, jobs, names, between)
        self.handlers.add(PreviewHandlers(Previews(self.lifecycle, steps)))
        talks = TalkHandlers(self.supervisor, steps, self._models, tasks)
        between.append(talks)
        self.handlers.add(talks)
        self._adoption = Adoption(db, self._leases, registry, self.supervisor, files)
        self.workspaces = Workspaces(
            loader, host, self._models, self._adoption, files.buffers, tasks, self._locations.home
        )

    def _wire_editors(self) -> None:
        self._knowledge = EditorKnowledge(self.clients, self.files.buffers, self.signal)
        self._in_turns.append(self._knowledge)

    def _wire_teams(self) -> None:
        registry, supervisor, lifecycle = self.registry, self.supervisor, self.lifecycle
        setups, jobs, tasks, signal = self._setups, self._jobs, self.tasks, self.signal
        teams = Teams(self._db, signal)
        children = Children(registry, lifecycle, setups, self.files.drafts)
        subagents = Subagents(registry, supervisor, children, jobs, tasks, signal)
        roster = Roster(setups, children)
        dispatcher = partial(
            Dispatcher, teams, children, supervisor, lifecycle, setups, jobs, self.clients, signal
        )
        self._dispatchers = Dispatchers(teams, dispatcher, tasks, signal)
        tools = team_tools(registry, teams, subagents, roster, self.files.drafts)
        self._in_turns.append(Delegation(registry, teams, subagents, tools))
        self._between_turns += [subagents, self._dispatchers]
        self.handlers.add(TeamHandlers(teams, roster, self._dispatchers))

    def _wire_triggers(self) -> None:
        db, files, host, tasks, signal = self._db, self.files, self.clients, self.tasks, self.signal
        launcher = Launcher(self.registry, self.supervisor, self.lifecycle, self._jobs, signal)
        runner = partial(Runner, db, self._leases, files, self._sandbox, launcher, tasks, signal)
        chains = Chains(self.registry)
        workspace = partial(WorkspaceTriggers, runner, chains, files, self._locations, host, tasks)
        triggers = TriggerService(workspace, db, files.buffers, self._models, host, tasks)
        self._knowledge.listeners.append(triggers.diagnosed)
        self._in_turns.append(triggers)
        self._between_turns.append(triggers)
        self.handlers.add(TriggerHandlers(triggers, self.workspaces))

    def _wire_findings(self) -> None:
        state = self._locations.state
        self._board = Board(self._db, self.files.buffers, self.clients, self.tasks, state)
        self._in_turns.append(Reviews(self._board, self.registry, self.tasks))
        self.handlers.add(FindingHandlers(self._board))

    def _wire_tracing(self) -> None:
        """Last, so that a span starts when the rest is done."""
        self._tracing = Tracing()
        self._in_turns.append(self._tracing)
        self._between_turns.append(self._tracing)

    def _wire_handlers(self, status: Callable[[], DaemonStatus]) -> None:
        db, files, supervisor, lifecycle = self._db, self.files, self.supervisor, self.lifecycle
        clients, dispatchers = self.clients, self._dispatchers
        undo = Undo(db, files)
        kinds = {tool.name: tool.kind for tool in self._tools}
        served = McpContent(self._mcp)
        commands = Catalog([FileCommands(), BuiltinCommands(), served], served.mentioned)
        branches = Branches(db, lifecycle, undo, files, kinds)
        self.handlers.add(
            AgentHandlers(self.registry, lifecycle, branches, self._adoption, clients, dispatchers),
            TurnHandlers(
                supervisor,
                NamedTurns(db, supervisor),
                commands,
                dispatchers,
                self.tasks,
                self.signal,
            ),
            CommandHandlers(commands, self.workspaces, self._setups),
            QueueHandlers(supervisor, commands, self._setups, self.signal),
            ApprovalHandlers(db, supervisor),
            SetupHandlers(self.workspaces, self._models, self._keys, self._locations.config),
            JobHandlers(self._jobs, self.registry, ClientCommands(self._setups, self._jobs)),
            ConversationHandlers(db, supervisor, branches),
            FileHandlers(undo, Review(undo, files.reviews)),
            McpHandlers(self.workspaces, self._mcp),
            DraftHandlers(DraftActions(files, self._setups)),
            ExtensionHandlers(lifecycle, clients, self._knowledge),
            ConfigurationHandlers(
                self.workspaces, self._setups, self._sandbox, self._models, status
            ),
        )
