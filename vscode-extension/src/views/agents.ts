import * as vscode from "vscode";
import { type Agents, isBusy } from "../daemon/agents";
import { joined, shorten, spent, titleOf, usageDetail } from "../format";
import type { AgentInfo, AgentRef } from "../protocol.gen";
import { batched } from "../ui";

/** Leaves room in a narrow sidebar for the cost and the step. */
const MAX_LABEL = 24;

export function coloured(icon: string, colour: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(icon, new vscode.ThemeColor(colour));
}

export function agentIcon(agent: AgentInfo): vscode.ThemeIcon {
  if (agent.status === "running") return new vscode.ThemeIcon("loading~spin");
  if (agent.status === "waiting") return coloured("bell-dot", "list.warningForeground");
  if (agent.status === "interrupted") return coloured("debug-pause", "list.warningForeground");
  if (agent.trigger) return new vscode.ThemeIcon("zap");
  return new vscode.ThemeIcon(agent.draft ? "git-branch" : "comment");
}

/** Agents under their parents, each with its status, step and cost. */
export class AgentTree implements vscode.TreeDataProvider<AgentRef> {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;

  constructor(private readonly agents: Agents) {
    agents.onDidChange(batched(200, () => this.changed.fire()));
  }

  getChildren(parent?: AgentRef): AgentRef[] {
    const children = this.agents.all.filter((agent) => {
      if (parent) return agent.parentId === parent.agentId;
      // A trigger's finished runs are listed with the trigger.
      return !agent.parentId && !(agent.trigger && agent.status === "idle");
    });
    if (parent) children.sort((a, b) => a.createdAt - b.createdAt);
    return children;
  }

  getTreeItem(node: AgentRef): vscode.TreeItem {
    const agent = this.agents.get(node.agentId) ?? (node as AgentInfo);
    const { agentId, status, step, usage } = agent;
    const item = new vscode.TreeItem(shorten(titleOf(agent), MAX_LABEL));
    const hasChildren = this.agents.all.some(({ parentId }) => parentId === agentId);
    if (hasChildren) item.collapsibleState = vscode.TreeItemCollapsibleState.Expanded;
    // Under its old id, an agent that gets its first child would stay collapsed.
    item.id = `${agentId} ${hasChildren}`;
    item.iconPath = agentIcon(agent);
    item.description = joined(spent(usage), status !== "idle" && (step ?? status));
    item.tooltip = [
      titleOf(agent),
      joined(agent.profile, agent.policy, agent.model, status),
      usageDetail(usage),
    ].join("\n");
    const isWorking = isBusy(agent) || this.agents.busyDescendants(agentId).length > 0;
    item.contextValue = joined("agent", isWorking ? "busy" : status, agent.draft && "draft");
    item.command = { title: "Open", command: "agentls.openAgent", arguments: [{ agentId }] };
    return item;
  }
}
