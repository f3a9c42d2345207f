import * as vscode from "vscode";
import { errorInfo } from "../errors";
import type { Approval, RespondParams } from "../protocol.gen";
import { inBackground, inform } from "../ui";
import type { Connection } from "./connection";

/** What waits for a person in the open workspaces. */
export class Approvals {
  private readonly pending = new Map<string, Approval>();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;

  /** Until then, a missing approval may still be waiting. */
  isLoaded = false;

  constructor(private readonly connection: Connection) {
    connection.onReady(() => inBackground(this.reload()));
    connection.on("approval/changed", ({ approval, pending }) => {
      if (pending && approval.kind !== "deferred") this.pending.set(approval.approvalId, approval);
      else this.pending.delete(approval.approvalId);
      this.changed.fire();
    });
  }

  /** The oldest first. */
  get all(): Approval[] {
    return [...this.pending.values()];
  }

  get(approvalId: string): Approval | undefined {
    return this.pending.get(approvalId);
  }

  async respond(params: RespondParams): Promise<void> {
    try {
      await this.connection.call("approval/respond", params);
    } catch (error) {
      if (!["already_answered", "unknown_approval"].includes(errorInfo(error).kind)) throw error;
      void inform("This request was already answered.");
      await this.reload();
    }
  }

  async reload(): Promise<void> {
    const before = new Map(this.pending);
    const answered = new Set<string>();
    const watching = this.connection.on("approval/changed", ({ approval, pending }) => {
      if (!pending) answered.add(approval.approvalId);
    });
    try {
      const { approvals } = await this.connection.call("approval/list", {});
      for (const approvalId of before.keys()) this.pending.delete(approvalId);
      for (const approval of approvals) {
        if (!answered.has(approval.approvalId)) this.pending.set(approval.approvalId, approval);
      }
      this.isLoaded = true;
    } finally {
      watching.dispose();
    }
    this.changed.fire();
  }
}
