// Undoing a turn's changes to files, and dealing with what that had to leave.

import * as vscode from "vscode";
import type { FileProblem, UndoParams, UndoResult } from "../protocol.gen";
import { inform, log, showError, warn } from "../ui";
import { listProblems } from "./problems";
import { sendChanges } from "./netChange";
import type { AgentCommand, Services } from "./services";

const [AGAIN, SKIP, CHOOSE, LOG] = ["Try Again", "Skip", "Choose Files to Revert…", "Show Log"];
type Action = "undo" | "redo";

async function chooseFiles(unclear: FileProblem[]): Promise<string[]> {
  const items = unclear.map(({ path, reason }) => ({ label: path, detail: reason }));
  const title = "Revert these too? They may hold your own work";
  const chosen = await vscode.window.showQuickPick(items, { title, canPickMany: true });
  return chosen?.map(({ label }) => label) ?? [];
}

async function offerWaysOn(
  services: Services,
  action: Action,
  agentId: string,
  { turnId, summary, conflicts, unclear, uncaptured }: UndoResult,
): Promise<void> {
  const text = listProblems(summary, [...conflicts, ...unclear, ...uncaptured]);
  const ways = [...(conflicts.length ? [AGAIN, SKIP] : []), ...(unclear.length ? [CHOOSE] : [])];
  const chosen = await warn(text, ...ways, LOG);
  if (chosen === LOG) return log.show();
  const include = chosen === CHOOSE ? await chooseFiles(unclear) : undefined;
  if (chosen && include?.length !== 0) {
    await revert(services, action, { agentId, turnId, include, skip: chosen === SKIP });
  }
}

export function reportUndo(
  services: Services,
  agentId: string,
  result: UndoResult,
  action: Action = "undo",
): void {
  const { changed, conflicts, unclear, uncaptured, summary } = result;
  if (conflicts.length || unclear.length || uncaptured.length) {
    offerWaysOn(services, action, agentId, result).catch(showError);
  } else if (changed.length) {
    vscode.window.setStatusBarMessage(summary, 5000);
  } else {
    void inform(summary);
  }
}

async function revert(services: Services, action: Action, params: UndoParams): Promise<void> {
  const result = await services.connection.call(`agent/${action}`, params);
  if (params.skip) vscode.window.setStatusBarMessage(result.summary, 5000);
  else reportUndo(services, params.agentId, result, action);
  // No event tells of an undo that found the files as they should be.
  if (!result.changed.length) sendChanges(services, params.agentId, result.turnId ?? params.turnId);
}

export const undoCommands: Record<string, AgentCommand> = {
  undo: (services, agentId, { turnId }) => revert(services, "undo", { agentId, turnId }),
  redo: (services, agentId, { turnId }) => revert(services, "redo", { agentId, turnId }),
};
