// Undoing a turn's changes to files, and merging a draft's.

import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import { count } from "../format";
import type { FileProblem, UndoResult } from "../protocol.gen";
import type { Verdict } from "../review/review";
import { confirm, inform, log, warn } from "../ui";
import type { AgentCommand, Services } from "./services";

const NAMED_PROBLEMS = 3;

function reportProblems(heading: string, problems: FileProblem[]): void {
  if (!problems.length) return;
  const lines = problems.map(({ path, reason }) => `${path} (${reason})`);
  log.warn([heading, ...lines].join("\n"));
  const unnamed = lines.length - NAMED_PROBLEMS;
  const more = unnamed > 0 ? `, and ${unnamed} more` : "";
  const text = `${heading} ${lines.slice(0, NAMED_PROBLEMS).join(", ")}${more}`;
  void warn(text, "Show Log").then((chosen) => chosen && log.show());
}

export function reportUndo({ conflicts, unclear, uncaptured }: UndoResult): void {
  reportProblems("Left as they are:", [...conflicts, ...unclear, ...uncaptured]);
}

function revert(action: "undo" | "redo"): AgentCommand {
  return async ({ connection }, agentId, { turnId }) => {
    const result = await connection.call(`agent/${action}`, { agentId, turnId });
    if (!result.turnId) void inform(`There is nothing to ${action}.`);
    reportUndo(result);
  };
}

async function merge({ connection }: Services, agentId: string, verdict: Verdict): Promise<void> {
  if (verdict.amended) {
    throw new Error("A draft merges by whole hunks. Undo your typing, and edit after the merge.");
  }
  if (verdict.decision === "deny") return;
  const result = await connection.call("draft/merge", { agentId, hunks: verdict.hunks });
  vscode.window.setStatusBarMessage(`Merged ${count(result.changed.length, "file")}`, 5000);
  reportProblems("Not merged:", result.conflicts);
}

export const changeCommands: Record<string, AgentCommand> = {
  undo: revert("undo"),
  redo: revert("redo"),

  async reviewDraft(services, agentId) {
    const { connection, conversation, reviews } = services;
    const { changes } = await connection.call("draft/diff", { agentId });
    if (!changes.length) return void inform("The draft has no changes.");
    const answer = async (verdict: Verdict): Promise<void> => {
      if (verdict.reason?.trim()) {
        await conversation.open(agentId);
        return conversation.send({ text: verdict.reason, attachments: [] });
      }
      // Hunks go by number, so they must still be the ones that were read.
      const now = await connection.call("draft/diff", { agentId });
      if (verdict.decision === "allow" && !isDeepStrictEqual(now.changes, changes)) {
        throw new Error("The draft changed during the review. Review it again.");
      }
      await merge(services, agentId, verdict);
    };
    await reviews.show({ id: agentId, kind: "draft", changes, answer });
  },

  async mergeDraft(services, agentId) {
    if (!(await services.reviews.accept(agentId))) {
      await merge(services, agentId, { decision: "allow" });
    }
  },

  async discardDraft({ connection, reviews }, agentId) {
    if (await confirm("Discard the draft's changes?", "This cannot be undone.", "Discard")) {
      await connection.call("draft/discard", { agentId });
      await reviews.close(agentId);
    }
  },
};
