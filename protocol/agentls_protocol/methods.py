"""The one method table. The schema, the TypeScript types and the reference come from it."""

from dataclasses import dataclass
from types import NoneType
from typing import Any, Generic, Literal, TypeVar

from agentls_protocol import (
    agents,
    approvals,
    changes,
    commands,
    configuration,
    control,
    editor,
    events,
    extensions,
    findings,
    jobs,
    mcp,
    setup,
    talk,
    teams,
    triggers,
    usage,
)
from agentls_protocol.wire import AgentRef, Empty, Wire, WorkspaceRef

P = TypeVar("P", bound=Wire)
R = TypeVar("R", bound=Wire | None)

METHODS: dict[str, "Method[Any, Any]"] = {}


@dataclass(frozen=True)
class Method(Generic[P, R]):
    name: str
    params: type[P]
    result: type[R]
    """`NoneType` for a notification."""
    summary: str
    sender: Literal["client", "daemon"] = "client"

    def __post_init__(self) -> None:
        METHODS[self.name] = self

    @property
    def is_notification(self) -> bool:
        return self.result is NoneType


# Agents
AGENT_CREATE = Method(
    "agent/create", agents.CreateParams, agents.Created, "Create an agent and subscribe to it."
)
AGENT_PROMPT = Method(
    "agent/prompt", agents.PromptParams, agents.TurnResult, "Run a turn, and reply at its end."
)
AGENT_CANCEL = Method(
    "agent/cancel", agents.CancelParams, Empty, "End the turn of an agent and its descendants."
)
AGENT_RESUME = Method(
    "agent/resume",
    agents.ResumeParams,
    agents.TurnResult,
    "Continue or join a turn, or get its result.",
)
AGENT_RETRY = Method(
    "agent/retry",
    agents.ResumeParams,
    agents.TurnResult,
    "Go on from a turn that did not complete.",
)
AGENT_WAIT = Method(
    "agent/wait", agents.WaitParams, agents.AgentInfo, "Reply once the agent is idle."
)
AGENT_LIST = Method(
    "agent/list", agents.ListParams, agents.Agents, "List or search the stored agents."
)
AGENT_SNAPSHOT = Method(
    "agent/snapshot",
    agents.SnapshotParams,
    agents.Snapshot,
    "Open a conversation without a replay.",
)
AGENT_SUBSCRIBE = Method(
    "agent/subscribe", agents.SubscribeParams, agents.Subscribed, "Replay events, then stay live."
)
AGENT_UNSUBSCRIBE = Method(
    "agent/unsubscribe", AgentRef, Empty, "Stop receiving an agent's events."
)
AGENT_RENAME = Method("agent/rename", agents.RenameParams, Empty, "Name an agent.")
AGENT_ARCHIVE = Method(
    "agent/archive", agents.ArchiveParams, Empty, "Hide an agent from lists, or bring it back."
)
AGENT_DELETE = Method("agent/delete", AgentRef, Empty, "Delete an idle agent and its descendants.")
WORKSPACE_ADOPT = Method(
    "workspace/adopt",
    agents.AdoptParams,
    agents.Adopted,
    "Take over the agents of a folder that was renamed or moved.",
)
AGENT_CONFIGURE = Method(
    "agent/configure",
    agents.ConfigureParams,
    agents.Options,
    "Change options from the next request on.",
)
AGENT_EVENT = Method(
    "agent/event",
    events.Event,
    NoneType,
    "An event of a subscribed agent, or of a trigger's turn.",
    "daemon",
)
AGENT_CHANGED = Method(
    "agent/changed",
    agents.AgentChanged,
    NoneType,
    "An agent of an open workspace changed.",
    "daemon",
)

# Control
AGENT_STEER = Method(
    "agent/steer",
    control.EnqueueParams,
    control.Queued,
    "Add a message after the current tool round.",
)
AGENT_FOLLOW_UP = Method(
    "agent/followUp",
    control.EnqueueParams,
    control.Queued,
    "Add a message where the turn would end.",
)
QUEUE_LIST = Method(
    "queue/list", AgentRef, control.Queue, "List the waiting steers and follow-ups."
)
QUEUE_HOLD = Method(
    "queue/hold",
    control.QueueItemRef,
    control.Composed,
    "Get a waiting message whole. No turn takes it until an edit, a release or a disconnect.",
)
QUEUE_RELEASE = Method("queue/release", control.QueueItemRef, Empty, "End a hold with no change.")
QUEUE_TAKE = Method(
    "queue/take", AgentRef, control.TakenBack, "Empty the queue, and get its messages whole."
)
QUEUE_EDIT = Method("queue/edit", control.EditQueuedParams, Empty, "Change a waiting message.")
QUEUE_REMOVE = Method("queue/remove", control.QueueItemRef, Empty, "Drop a waiting message.")
AGENT_RECALL = Method(
    "agent/recall",
    control.RecallParams,
    control.Composed,
    "Get the prompt of a turn whole, with what was attached.",
)
AGENT_HISTORY = Method(
    "agent/history", control.HistoryParams, control.History, "List the entries of the history tree."
)
AGENT_REWIND = Method(
    "agent/rewind", control.RewindParams, control.Rewound, "Continue from another entry."
)
AGENT_FORK = Method(
    "agent/fork", control.ForkParams, agents.Created, "Copy a branch into a new agent."
)
AGENT_EXPORT = Method(
    "agent/export",
    control.ExportParams,
    control.Exported,
    "Write the conversation as JSON or Markdown.",
)
AGENT_IMPORT = Method(
    "agent/import", control.ImportParams, agents.Created, "Make an agent from exported JSON."
)
AGENT_COMPACT = Method(
    "agent/compact", AgentRef, control.Compacted, "Summarise the history of an idle agent."
)
STATE_GET = Method("state/get", AgentRef, control.State, "Read the key-value state.")
STATE_SET = Method("state/set", control.SetStateParams, Empty, "Set or remove one key.")
USAGE_REPORT = Method("usage/report", usage.UsageQuery, usage.UsageReport, "Sum up the ledger.")
USAGE_ADD = Method("usage/add", usage.AddUsageParams, Empty, "Add an entry to the ledger.")

# Approvals
APPROVAL_LIST = Method(
    "approval/list", approvals.ApprovalQuery, approvals.Approvals, "List what waits for a person."
)
APPROVAL_RESPOND = Method(
    "approval/respond", approvals.RespondParams, Empty, "Answer. The first answer wins."
)
APPROVAL_CHANGED = Method(
    "approval/changed",
    approvals.ApprovalChanged,
    NoneType,
    "An approval of an open workspace came or went.",
    "daemon",
)
GRANT_LIST = Method("grant/list", WorkspaceRef, approvals.Grants, "List the remembered answers.")
GRANT_REVOKE = Method("grant/revoke", approvals.GrantRef, Empty, "Forget a remembered answer.")

# Live conversations
TALK_START = Method(
    "talk/start", talk.StartTalkParams, talk.TalkStarted, "Connect an agent to a live model."
)
TALK_STOP = Method("talk/stop", talk.StopTalkParams, Empty, "End a live conversation.")
TALK_MICROPHONE = Method(
    "talk/microphone",
    talk.MicrophoneParams,
    Empty,
    "On stops the agent's audio; off ends a remark.",
)
TALK_INPUT = Method(
    "talk/input", talk.TalkInput, NoneType, "Your audio. It is dropped while the microphone is off."
)
TALK_OUTPUT = Method("talk/output", talk.TalkOutput, NoneType, "The agent's audio.", "daemon")
TALK_SILENCE = Method(
    "talk/silence", talk.TalkSilenced, NoneType, "Drop the audio that is not played yet.", "daemon"
)
TALK_ENDED = Method("talk/ended", talk.TalkEnded, NoneType, "The conversation is over.", "daemon")

# Jobs
AGENT_EXEC = Method(
    "agent/exec",
    jobs.ExecParams,
    jobs.Executed,
    "Run a command in an idle agent's sandbox, under its policy. The model is not told.",
)
JOB_LIST = Method("job/list", jobs.JobQuery, jobs.Jobs, "List the running background commands.")
JOB_STOP = Method("job/stop", jobs.JobRef, Empty, "End a job of an agent or of its descendants.")

# MCP servers
MCP_LIST = Method(
    "mcp/list", WorkspaceRef, mcp.McpServers, "Start each server, and give its state and error."
)
MCP_LOGIN = Method("mcp/login", mcp.McpServerRef, mcp.McpLogin, "Begin a sign-in.")
MCP_AWAIT_LOGIN = Method(
    "mcp/awaitLogin", mcp.McpServerRef, mcp.McpServerInfo, "Reply once that sign-in has ended."
)
MCP_LOGOUT = Method("mcp/logout", mcp.McpServerRef, Empty, "Revoke and forget a server's tokens.")
MCP_RESOURCES = Method(
    "mcp/resources", mcp.McpResourceQuery, mcp.McpResources, "Find resources for `@` to attach."
)

# Files
AGENT_UNDO = Method(
    "agent/undo", changes.UndoParams, changes.UndoResult, "Revert a turn's changes to files."
)
AGENT_REDO = Method(
    "agent/redo", changes.UndoParams, changes.UndoResult, "Apply an undone turn's changes again."
)
UNDO_NEXT = Method(
    "undo/next",
    changes.NextUndoParams,
    changes.NextUndo,
    "Find the turn that is next to undo or redo, among all agents.",
)
AGENT_DIFF = Method(
    "agent/diff",
    changes.NetChangeParams,
    changes.NetChange,
    "Show an agent's net change, with its commands' and sub-agents' and without the user's.",
)
AGENT_KEEP = Method(
    "agent/keep",
    changes.VerdictParams,
    changes.Reviewed,
    "Mark hunks, files or all of the net change as reviewed.",
)
AGENT_REVERT = Method(
    "agent/revert",
    changes.VerdictParams,
    changes.Reviewed,
    "Take hunks, files or all of the net change out of the files, and tell the model.",
)
AGENT_TAKE_BACK = Method(
    "agent/takeBack", changes.TakeBackParams, changes.Reviewed, "Take back a keep or a revert."
)
DRAFT_DIFF = Method(
    "draft/diff", changes.DraftDiffParams, changes.DraftDiff, "Show what a draft would change."
)
DRAFT_MERGE = Method(
    "draft/merge",
    changes.MergeDraftParams,
    changes.MergeDraftResult,
    "Merge a draft into the workspace.",
)
DRAFT_CONFLICTS = Method(
    "draft/conflicts",
    AgentRef,
    changes.DraftDiff,
    "Show each conflicting file as it is now, against the same with the draft's lines.",
)
DRAFT_RESOLVE = Method(
    "draft/resolve",
    changes.MergeDraftParams,
    changes.MergeDraftResult,
    "Take these hunks of `draft/conflicts`, and drop the others from the draft.",
)
DRAFT_MARK_CONFLICTS = Method(
    "draft/markConflicts",
    AgentRef,
    changes.MarkedConflicts,
    "Put both sides of each conflict into the draft, for its agent to resolve.",
)
DRAFT_DISCARD = Method("draft/discard", AgentRef, Empty, "Drop a draft's changes.")

# Triggers and findings
TRIGGER_LIST = Method(
    "trigger/list", WorkspaceRef, triggers.Triggers, "List triggers with their runs and spending."
)
TRIGGER_PAUSE = Method("trigger/pause", triggers.TriggerRef, Empty, "Stop a trigger from firing.")
TRIGGER_RESUME = Method(
    "trigger/resume", triggers.TriggerRef, Empty, "Let a paused trigger fire again."
)
TRIGGER_FIRE = Method(
    "trigger/fire",
    triggers.FireParams,
    agents.Created,
    "Start a run now, within the trigger's caps.",
)
TRIGGER_EXPLAIN = Method(
    "trigger/explain",
    triggers.ExplainParams,
    triggers.Explanations,
    "Say why a path does or does not fire.",
)
TRIGGER_CHANGED = Method(
    "trigger/changed",
    triggers.Triggers,
    NoneType,
    "These triggers changed; none when the list itself did.",
    "daemon",
)
FINDING_LIST = Method(
    "finding/list", findings.FindingQuery, findings.Findings, "List the open findings."
)
FINDING_DISMISS = Method("finding/dismiss", findings.FindingRef, Empty, "Hide a finding for good.")
FINDING_CHANGED = Method(
    "finding/changed", findings.FindingsChanged, NoneType, "A file's findings changed.", "daemon"
)

# Teams
TEAM_SPAWN = Method("team/spawn", teams.SpawnParams, agents.Created, "Add a teammate to a lead.")
MAIL_SEND = Method("mail/send", teams.SendMailParams, teams.Mails, "Send mail as the user.")
MAIL_REPLY = Method(
    "mail/reply", teams.ReplyParams, teams.Mail, "Answer a request addressed to the user."
)
MAIL_WAIT = Method(
    "mail/wait", teams.WaitReplyParams, teams.Mail, "Wait for the reply to a request."
)
MAIL_LIST = Method("mail/list", AgentRef, teams.Mails, "List a team's latest mail.")
TASK_LIST = Method("task/list", AgentRef, teams.Tasks, "List the board.")
TASK_CREATE = Method("task/create", teams.CreateTaskParams, teams.Task, "Add a task.")
TASK_CLAIM = Method("task/claim", teams.ClaimTaskParams, teams.Task, "Claim a task for the agent.")
TASK_UPDATE = Method(
    "task/update", teams.UpdateTaskParams, teams.Task, "Change a task as the user."
)

# Client tools and hooks
TOOL_OFFER = Method(
    "tool/offer",
    extensions.OfferParams,
    Empty,
    "Serve an agent's client tools and hooks from here.",
)
TOOL_CALL = Method(
    "tool/call",
    extensions.ToolCallParams,
    extensions.ToolCallResult,
    "Run a client tool.",
    "daemon",
)
TOOL_PROGRESS = Method(
    "tool/progress", extensions.ToolProgressParams, NoneType, "Report a client tool's progress."
)
TOOL_LIST_DEFERRED = Method(
    "tool/listDeferred",
    approvals.ApprovalQuery,
    approvals.Approvals,
    "List the calls that await a result.",
)
TOOL_RESPOND = Method(
    "tool/respond", extensions.ToolRespondParams, Empty, "Give a deferred call its result."
)
HOOK_CALL = Method(
    "hook/call", extensions.HookCall, extensions.HookReply, "Run a client hook.", "daemon"
)

# The editor
EDITOR_DIAGNOSTICS = Method(
    "editor/diagnostics", editor.DiagnosticsParams, NoneType, "Forward other servers' diagnostics."
)
EDITOR_SAVE = Method(
    "editor/save",
    editor.SaveParams,
    editor.SaveResult,
    "Save a buffer that only the agent changed.",
    "daemon",
)
EDITOR_DEFINITION = Method(
    "editor/definition", editor.Place, editor.Places, "Find where a symbol is defined.", "daemon"
)
EDITOR_REFERENCES = Method(
    "editor/references", editor.Place, editor.Places, "Find where a symbol is used.", "daemon"
)

# Configuration and the daemon
PROFILE_LIST = Method(
    "profile/list", WorkspaceRef, configuration.Profiles, "List profiles, models and problems."
)
COMMAND_LIST = Method(
    "command/list", commands.CommandQuery, commands.CommandList, "List the slash commands."
)
PROFILE_PROMPT = Method(
    "profile/prompt",
    agents.CreateParams,
    configuration.PromptPreview,
    "Show the system prompt and the tools that such an agent would send.",
)
PROFILE_CHANGED = Method(
    "profile/changed",
    configuration.ProblemsChanged,
    NoneType,
    "The configuration was read anew.",
    "daemon",
)
TRUST_STATUS = Method(
    "trust/status", WorkspaceRef, configuration.TrustStatus, "Say what a project's files ask for."
)
TRUST_SET = Method(
    "trust/set", configuration.SetTrustParams, configuration.TrustStatus, "Give or withdraw trust."
)
MODEL_LIST = Method(
    "model/list",
    WorkspaceRef,
    configuration.ModelList,
    "Ask the client's providers for their models.",
)
SETUP_PROVIDERS = Method(
    "setup/providers", Empty, setup.ProviderChoices, "List the providers that can be set up."
)
SETUP_MODELS = Method(
    "setup/models", setup.Login, setup.OfferedModels, "Ask a provider for its models, with a key."
)
SETUP_SAVE = Method(
    "setup/save",
    setup.SaveSetupParams,
    setup.SavedSetup,
    "Try a model, then save it and its key as the default of every client.",
)
SETUP_FORGET = Method("setup/forget", setup.ForgetKeyParams, Empty, "Delete a saved key.")
DAEMON_DOCTOR = Method(
    "daemon/doctor", configuration.DoctorParams, configuration.Checks, "Check the set-up."
)
DAEMON_STATUS = Method(
    "daemon/status", Empty, configuration.DaemonStatus, "Describe the serving process."
)
CONNECTION_DROPPED = Method(
    "connection/dropped",
    agents.Cursors,
    NoneType,
    "The client read too slowly, and the connection closes.",
    "daemon",
)
CONNECTION_RESTORED = Method(
    "connection/restored",
    Empty,
    NoneType,
    "The relay reached the daemon again and renewed the subscriptions.",
    "daemon",
)
CONNECTION_STOPPED = Method(
    "connection/stopped",
    Empty,
    NoneType,
    "The daemon was told to stop, and the connection closes. Start none until one is needed.",
    "daemon",
)
