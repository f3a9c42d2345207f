import * as vscode from "vscode";
import type { Daemon } from "../daemon/daemon";
import { wantsTrust } from "../daemon/projects";
import { setting } from "../settings";
import { editorContext } from "./attachments";
import type { Conversation } from "./conversation";
import type { ChatState } from "./messages";

const RECENT = 5;

/** All that the chat draws, other than the transcript. */
export function chatState(daemon: Daemon, conversation: Conversation): ChatState {
  const { agents, approvals, connection, projects } = daemon;
  const { agent, agentId, project, profile, model } = conversation;
  const own = approvals.all.filter(
    (each) => agentId && agents.lineage(each.agentId).includes(agentId),
  );
  const context = editorContext();
  const isSelection = vscode.window.activeTextEditor?.selection.isEmpty === false;
  return {
    link: connection.link,
    agent,
    parent: agents.get(agent?.parentId),
    profile,
    mode: conversation.mode,
    description: project?.configuration.profiles.find(({ name }) => name === profile)?.description,
    model,
    needsModel: Boolean(project) && !model,
    effort: conversation.options.effort ?? undefined,
    folder: projects.all.length > 1 ? project?.folder.name : undefined,
    isDraft: agent?.draft ?? conversation.choices.draft ?? false,
    wantsTrust: Boolean(project && wantsTrust(project)),
    approvals: own.map(({ changes, ...rest }) => ({
      ...rest,
      canReview: Boolean(changes?.length),
      notes: (changes ?? []).flatMap(({ path, note }) => (note ? [`${path}: ${note}`] : [])),
    })),
    waitingElsewhere: approvals.all.length - own.length,
    busyDescendants: agentId ? agents.busyDescendants(agentId).length : 0,
    queue: conversation.queue,
    isSending: conversation.undelivered > 0,
    recent: agentId ? [] : agents.all.filter((a) => !a.parentId && !a.trigger).slice(0, RECENT),
    whileBusy: setting("whileBusy"),
    context: context && { ...context, automatic: isSelection && setting("attachSelection") },
  };
}
