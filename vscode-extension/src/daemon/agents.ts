import * as vscode from "vscode";
import type { AgentInfo } from "../protocol.gen";
import { batched, inBackground } from "../ui";
import type { Connection } from "./connection";

const LISTED = 200;

export function isBusy(agent: AgentInfo): boolean {
  return agent.status === "running" || agent.status === "waiting";
}

/** The open workspaces' recent agents, kept current. */
export class Agents {
  private readonly known = new Map<string, AgentInfo>();
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly fireSoon = batched(50, () => this.changed.fire());
  private sorted?: AgentInfo[];
  readonly onDidChange = this.changed.event;

  constructor(private readonly connection: Connection) {
    connection.onReady(() => inBackground(this.reload()));
    connection.on("agent/changed", ({ agent, deleted }) => {
      if (deleted) this.known.delete(agent.agentId);
      else this.known.set(agent.agentId, agent);
      this.announce();
    });
  }

  get(agentId: string | undefined): AgentInfo | undefined {
    return agentId === undefined ? undefined : this.known.get(agentId);
  }

  /** The most recently active first. */
  get all(): readonly AgentInfo[] {
    return (this.sorted ??= [...this.known.values()]
      .filter((agent) => !agent.archived)
      .sort((a, b) => b.updatedAt - a.updatedAt));
  }

  /** The agent, its parent, and so on up to the lead. */
  lineage(agentId: string): string[] {
    const parentId = this.get(agentId)?.parentId;
    return parentId ? [agentId, ...this.lineage(parentId)] : [agentId];
  }

  busyDescendants(agentId: string): AgentInfo[] {
    return this.all.filter(
      (agent) => isBusy(agent) && agent.parentId && this.lineage(agent.parentId).includes(agentId),
    );
  }

  remember(agent: AgentInfo): void {
    // A reply can be older than a notification that overtook it.
    if ((this.get(agent.agentId)?.seq ?? -1) > agent.seq) return;
    this.known.set(agent.agentId, agent);
    this.announce();
  }

  async reload(): Promise<void> {
    const before = new Map(this.known);
    const { agents } = await this.connection.call("agent/list", { limit: LISTED });
    for (const [agentId, agent] of before) {
      if (this.known.get(agentId) === agent) this.known.delete(agentId);
    }
    for (const agent of agents) this.remember(agent);
    this.announce();
  }

  private announce(): void {
    this.sorted = undefined;
    this.fireSoon();
  }
}
