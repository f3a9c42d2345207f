import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import type { Conversation } from "../chat/conversation";
import type { Daemon } from "../daemon/daemon";
import { joined } from "../format";
import type { Task } from "../protocol.gen";
import { batched, inBackground, setContext } from "../ui";
import { coloured } from "./agents";

type Node = Task & { agentId: string; itemId: string };

function iconOf({ status, blocked }: Task): vscode.ThemeIcon {
  if (status === "completed") return coloured("pass-filled", "testing.iconPassed");
  if (status === "in_progress") return coloured("circle-large-filled", "charts.blue");
  if (status === "cancelled") return new vscode.ThemeIcon("circle-slash");
  return new vscode.ThemeIcon(blocked ? "lock" : "circle-large-outline");
}

/** The board of the chat's agent and its team. */
export class TaskTree implements vscode.TreeDataProvider<Node> {
  private tasks: Node[] = [];
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;

  constructor(
    private readonly daemon: Daemon,
    private readonly conversation: Conversation,
  ) {
    const reload = batched(200, () => inBackground(this.reload()));
    conversation.onDidChange(reload);
    daemon.connection.on("agent/event", ({ type }) => type === "task.changed" && reload());
    // The board's events go to the lead's subscribers, and the chat may show a teammate.
    daemon.agents.onDidChange(() => conversation.agent?.parentId && reload());
  }

  getChildren(parent?: Node): Node[] {
    return parent ? [] : this.tasks;
  }

  getTreeItem(task: Node): vscode.TreeItem {
    const waitsFor = this.tasks
      .filter(({ taskId, status }) => task.dependsOn.includes(taskId) && status !== "completed")
      .map(({ title }) => title);
    const item = new vscode.TreeItem(task.title);
    item.id = task.taskId;
    item.iconPath = iconOf(task);
    item.description = joined(task.owner, task.blocked && `waits for ${waitsFor.join(", ")}`);
    item.tooltip = [task.title, task.description].filter(Boolean).join("\n");
    item.accessibilityInformation = { label: joined(task.title, task.status, item.description) };
    return item;
  }

  private async reload(): Promise<void> {
    const { agentId } = this.conversation;
    let nodes: Node[] = [];
    if (agentId && this.daemon.connection.link.state === "ready") {
      const { tasks } = await this.daemon.connection.call("task/list", { agentId });
      if (agentId !== this.conversation.agentId) return;
      nodes = tasks.map((task) => ({ ...task, agentId, itemId: task.taskId }));
    }
    // A redraw can swallow a click.
    if (isDeepStrictEqual(nodes, this.tasks)) return;
    this.tasks = nodes;
    setContext("hasTasks", this.tasks.length > 0);
    this.changed.fire();
  }
}
