// Reviewing a draft, merging it, and resolving its conflicts.

import * as vscode from "vscode";
import { errorInfo } from "../errors";
import { count } from "../format";
import type { MergeDraftResult } from "../protocol.gen";
import type { Proposal, Verdict } from "../review/review";
import { confirm, inform, warn } from "../ui";
import { reportProblems } from "./problems";
import { type AgentCommand, type Services, showAgent } from "./services";

/** False if there is nothing to review. */
async function review(services: Services, id: string, kind: Proposal["kind"]): Promise<boolean> {
  const method = kind === "conflict" ? "draft/conflicts" : "draft/diff";
  const { changes, revision } = await services.connection.call(method, { agentId: id });
  if (changes.length) await services.reviews.show({ id, kind, changes, revision });
  else await services.reviews.close(id);
  return changes.length > 0;
}

async function report(services: Services, id: string, result: MergeDraftResult): Promise<void> {
  vscode.window.setStatusBarMessage(`Merged ${count(result.changed.length, "file")}`, 5000);
  reportProblems("Not merged:", result.conflicts);
  if (result.conflicts.length) await review(services, id, "conflict");
}

async function tell(services: Services, agentId: string, text: string): Promise<void> {
  await showAgent(services, agentId);
  services.conversation.send({ text, attachments: [] });
}

async function handOver(services: Services, agentId: string, comment: string): Promise<void> {
  const { prompt, conflicts } = await services.connection.call("draft/markConflicts", { agentId });
  reportProblems("Only you can choose for:", conflicts);
  if (prompt) await tell(services, agentId, `${prompt}\n\n${comment}`.trim());
}

export async function answerDraft(
  services: Services,
  { id: agentId, kind, revision }: Proposal,
  { decision, hunks, amended, reason }: Verdict,
): Promise<void> {
  const isConflict = kind === "conflict";
  if (decision === "allow" || (isConflict && hunks)) {
    const method = isConflict ? "draft/resolve" : "draft/merge";
    try {
      const result = await services.connection.call(method, { agentId, revision, hunks, amended });
      await report(services, agentId, result);
    } catch (error) {
      if (errorInfo(error).kind !== "conflict") throw error;
      void warn(errorInfo(error).message);
      await review(services, agentId, kind);
      if (!reason) return;
    }
  } else if (isConflict && reason !== undefined) {
    return handOver(services, agentId, reason);
  }
  if (reason) await tell(services, agentId, reason);
}

export const draftCommands: Record<string, AgentCommand> = {
  async reviewDraft(services, agentId) {
    const kind = services.reviews.kindOf(agentId);
    if (kind === "conflict" && (await review(services, agentId, kind))) return;
    if (!(await review(services, agentId, "draft"))) void inform("The draft has no changes.");
  },

  async mergeDraft(services, agentId) {
    if (await services.reviews.acceptDraft(agentId)) return;
    await report(services, agentId, await services.connection.call("draft/merge", { agentId }));
  },

  async discardDraft({ connection, reviews }, agentId) {
    if (await confirm("Discard the draft's changes?", "This cannot be undone.", "Discard")) {
      await connection.call("draft/discard", { agentId });
      await reviews.close(agentId);
    }
  },
};
