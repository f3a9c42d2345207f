import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import { type Agents, isBusy } from "../daemon/agents";
import { joined, shorten, spent, titleOf, usageDetail } from "../format";
import type { AgentInfo, AgentRef } from "../protocol.gen";
import { batched, run } from "../ui";

/** Leaves room in a narrow sidebar for the cost and the step. */
const MAX_LABEL = 24;
/** A row's buttons miss a click while it is redrawn, so its step and cost change seldom. */
const DETAIL_MS = 3000;
const ENDINGS = {
  cancelled: "stopped",
  failed: "failed",
  limited: "reached a limit",
  completed: "",
};

export function coloured(icon: string, colour: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(icon, new vscode.ThemeColor(colour));
}

export function agentIcon(agent: AgentInfo): vscode.ThemeIcon {
  if (agent.status === "running") return new vscode.ThemeIcon("loading~spin");
  if (agent.status === "waiting") return coloured("bell-dot", "list.warningForeground");
  if (agent.status === "interrupted") return coloured("debug-pause", "list.warningForeground");
  if (agent.outcome === "failed") return coloured("error", "list.errorForeground");
  if (agent.outcome === "limited") return coloured("warning", "list.warningForeground");
  if (agent.outcome === "cancelled") return new vscode.ThemeIcon("circle-slash");
  if (agent.outcome && agent.parentId) return coloured("pass", "testing.iconPassed");
  if (agent.trigger) return new vscode.ThemeIcon("zap");
  return new vscode.ThemeIcon(agent.draft ? "git-branch" : "comment");
}

interface Row {
  node: AgentRef;
  /** A command that takes arguments would lose them with each redraw. */
  opener: vscode.Disposable;
  drawn?: vscode.TreeItem;
}

/** Agents under their parents, each with its status, step and cost. No row moves by itself. */
export class AgentTree implements vscode.TreeDataProvider<AgentRef>, vscode.Disposable {
  private readonly rows = new Map<string, Row>();
  private shape = "";
  private readonly changed = new vscode.EventEmitter<AgentRef[] | undefined>();
  readonly onDidChangeTreeData = this.changed.event;

  constructor(private readonly agents: Agents) {
    agents.onDidChange(batched(100, () => this.redraw(["iconPath", "contextValue", "label"])));
    agents.onDidChange(batched(DETAIL_MS, () => this.redraw(["description"])));
  }

  dispose(): void {
    for (const { opener } of this.rows.values()) opener.dispose();
  }

  getChildren(parent?: AgentRef): AgentRef[] {
    const children = this.listed.filter(({ parentId }) => parentId === parent?.agentId);
    children.sort((a, b) => (parent ? 1 : -1) * (a.createdAt - b.createdAt));
    return children.map(({ agentId }) => this.rowOf(agentId).node);
  }

  getTreeItem({ agentId }: AgentRef): vscode.TreeItem {
    return (this.rowOf(agentId).drawn = this.itemOf(agentId));
  }

  /** A trigger's finished runs are listed with the trigger. */
  private get listed(): AgentInfo[] {
    return this.agents.all.filter((a) => a.parentId || !(a.trigger && a.status === "idle"));
  }

  private rowOf(agentId: string): Row {
    const row = this.rows.get(agentId) ?? {
      node: { agentId },
      opener: vscode.commands.registerCommand(`agentls.open.${agentId}`, () =>
        run("openAgent", { agentId }),
      ),
    };
    this.rows.set(agentId, row);
    return row;
  }

  /** Only the rows that differ in these parts, unless agents came or went. */
  private redraw(parts: (keyof vscode.TreeItem)[]): void {
    const shape = this.listed
      .map(({ agentId }) => agentId)
      .sort()
      .join();
    if (shape !== this.shape) {
      this.shape = shape;
      return this.changed.fire(undefined);
    }
    const outdated = this.listed.flatMap(({ agentId }) => {
      const { node, drawn } = this.rows.get(agentId) ?? {};
      if (!node || !drawn) return [];
      const item = this.itemOf(agentId);
      return parts.some((part) => !isDeepStrictEqual(item[part], drawn[part])) ? node : [];
    });
    if (outdated.length) this.changed.fire(outdated);
  }

  private itemOf(agentId: string): vscode.TreeItem {
    const agent = this.agents.get(agentId);
    if (!agent) return new vscode.TreeItem("");
    const { status, step, usage, outcome } = agent;
    const item = new vscode.TreeItem(shorten(titleOf(agent), MAX_LABEL));
    const hasChildren = this.agents.all.some(({ parentId }) => parentId === agentId);
    if (hasChildren) item.collapsibleState = vscode.TreeItemCollapsibleState.Expanded;
    // Under its old id, an agent that gets its first child would stay collapsed.
    item.id = `${agentId} ${hasChildren}`;
    item.iconPath = agentIcon(agent);
    item.description = joined(
      spent(usage),
      status === "idle" ? outcome && ENDINGS[outcome] : (step ?? status),
    );
    item.tooltip = [
      titleOf(agent),
      joined(agent.profile, agent.policy, agent.model, status),
      usageDetail(usage),
    ].join("\n");
    const isWorking = isBusy(agent) || this.agents.busyDescendants(agentId).length > 0;
    item.contextValue = joined("agent", isWorking ? "busy" : status, agent.draft && "draft");
    item.command = { title: "Open", command: `agentls.open.${agentId}` };
    return item;
  }
}
