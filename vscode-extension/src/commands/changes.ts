// Undoing a turn's changes to files.

import type { FileProblem, UndoResult } from "../protocol.gen";
import { inform, log, warn } from "../ui";
import type { AgentCommand } from "./services";

const NAMED_PROBLEMS = 3;

export function reportProblems(heading: string, problems: FileProblem[]): void {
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

export const changeCommands: Record<string, AgentCommand> = {
  undo: revert("undo"),
  redo: revert("redo"),
};
