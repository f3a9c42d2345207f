import * as vscode from "vscode";
import type { Connection } from "../daemon/connection";
import { ago, count, joined, spent } from "../format";
import type { TriggerInfo, TriggerRun } from "../protocol.gen";
import { batched, type Commands, inBackground, inform } from "../ui";
import { coloured } from "./agents";

type Node = TriggerInfo | TriggerRun;

const RUN_ICONS: Record<string, vscode.ThemeIcon> = {
  running: new vscode.ThemeIcon("loading~spin"),
  completed: coloured("pass", "testing.iconPassed"),
  failed: coloured("error", "testing.iconFailed"),
};

function runItem({ agentId, cause, status, startedAt }: TriggerRun): vscode.TreeItem {
  const item = new vscode.TreeItem(cause);
  item.description = joined(status !== "completed" && status, ago(startedAt));
  item.iconPath = RUN_ICONS[status] ?? new vscode.ThemeIcon("circle-slash");
  item.command = { title: "Open", command: "agentls.openAgent", arguments: [{ agentId }] };
  return item;
}

function triggerItem(trigger: TriggerInfo): vscode.TreeItem {
  const { triggerId, workspace, paused, blocked, lastRuns } = trigger;
  const item = new vscode.TreeItem(triggerId);
  if (lastRuns.length) item.collapsibleState = vscode.TreeItemCollapsibleState.Collapsed;
  const today = spent(trigger.usageToday);
  item.id = `${workspace} ${triggerId}`;
  item.description =
    joined(paused ? "paused" : blocked, today && `${today} today`) || trigger.description;
  item.tooltip = `${trigger.description}\n${count(trigger.runsLastHour, "run")} in the last hour`;
  item.iconPath = blocked
    ? coloured("warning", "list.warningForeground")
    : new vscode.ThemeIcon(paused ? "debug-pause" : "zap");
  item.contextValue = paused ? "trigger.paused" : "trigger.active";
  return item;
}

/** Triggers, with their last runs under them. */
export class TriggerTree implements vscode.TreeDataProvider<Node> {
  private triggers: TriggerInfo[] = [];
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;

  constructor(private readonly connection: Connection) {
    const reload = batched(200, () => inBackground(this.reload()));
    connection.onReady(reload);
    connection.on("trigger/changed", reload);
    connection.on("profile/changed", reload);
  }

  getChildren(parent?: Node): Node[] {
    if (!parent) return this.triggers;
    return "lastRuns" in parent ? parent.lastRuns : [];
  }

  getTreeItem(node: Node): vscode.TreeItem {
    return "lastRuns" in node ? triggerItem(node) : runItem(node);
  }

  get commands(): Commands {
    const command = (action: "pause" | "resume" | "fire") => async (clicked?: TriggerInfo) => {
      const trigger = clicked ?? (await this.pick());
      if (!trigger) return;
      const { workspace, triggerId } = trigger;
      await this.connection.call(`trigger/${action}`, { workspace, triggerId });
    };
    return {
      "trigger.pause": command("pause"),
      "trigger.resume": command("resume"),
      "trigger.fire": command("fire"),
      "trigger.explain": () => this.explain(),
    };
  }

  private async pick(): Promise<TriggerInfo | undefined> {
    if (!this.triggers.length) return void inform("No profile has a trigger.");
    const items = this.triggers.map((trigger) => ({
      label: trigger.triggerId,
      description: joined(trigger.paused && "paused", trigger.description),
      trigger,
    }));
    return (await vscode.window.showQuickPick(items, { title: "Trigger" }))?.trigger;
  }

  private async explain(): Promise<void> {
    const uri = vscode.window.activeTextEditor?.document.uri;
    if (!uri) return;
    const workspace = vscode.workspace.getWorkspaceFolder(uri)?.uri.toString();
    const params = { workspace, path: uri.fsPath };
    const { explanations } = await this.connection.call("trigger/explain", params);
    if (!explanations.length) return void inform("No profile has a trigger.");
    const items = explanations.map(({ triggerId, fires, reason, last }) => ({
      label: `$(${fires ? "zap" : "circle-slash"}) ${triggerId}`,
      description: reason,
      detail: last,
    }));
    await vscode.window.showQuickPick(items, { title: vscode.workspace.asRelativePath(uri) });
  }

  private async reload(): Promise<void> {
    this.triggers = (await this.connection.call("trigger/list", {})).triggers;
    this.changed.fire();
  }
}
