// What an agent has changed: under each turn, above the input box, and the verdicts on it.

import * as vscode from "vscode";
import { follow } from "../editor/places";
import type { Reviewed, VerdictParams } from "../protocol.gen";
import { REFRESHING_EVENTS } from "../review/afterwards";
import { batched, type Commands, inBackground, inform, showError } from "../ui";
import { reportProblems } from "./problems";
import type { AgentCommand, Services } from "./services";

const TAKE_BACK = "Take Back";

export function sendChanges(
  { connection, chat }: Services,
  agentId: string,
  turnId?: string | null,
): void {
  if (!turnId) return;
  const asked = connection.call("agent/diff", { agentId, turnId, brief: true });
  inBackground(asked.then((change) => chat.post({ type: "changes", turnId, change })));
}

async function sendUnreviewed({ connection, chat }: Services, agentId?: string): Promise<void> {
  if (!agentId) return;
  const { changes, revision } = await connection.call("agent/diff", { agentId, brief: true });
  chat.post({ type: "unreviewed", agentId, revision, files: changes.length });
}

/** Keeps the count above the input box true. */
export function countUnreviewed(services: Services): vscode.Disposable {
  const { connection, conversation } = services;
  const recount = batched(100, () => inBackground(sendUnreviewed(services, conversation.agentId)));
  return vscode.Disposable.from(
    vscode.workspace.onDidSaveTextDocument(recount),
    connection.on("agent/event", ({ type }) => {
      if (REFRESHING_EVENTS.includes(type)) recount();
    }),
  );
}

function report(services: Services, agentId: string, result: Reviewed): void {
  const { action, summary, conflicts, decisionId } = result;
  reportProblems(summary, conflicts);
  if (action !== "revert" || decisionId === undefined) {
    vscode.window.setStatusBarMessage(summary, 5000);
    return;
  }
  void inform(summary, TAKE_BACK).then(
    (chosen) => chosen && takeBack(services, agentId, decisionId).catch(showError),
  );
}

async function takeBack(services: Services, agentId: string, decisionId?: number): Promise<void> {
  const result = await services.connection.call("agent/takeBack", { agentId, decisionId });
  report(services, agentId, result);
}

async function decide(services: Services, verdict: "keep" | "revert", given?: object) {
  const { afterwards, connection, conversation } = services;
  // A button in the editor's title passes the tab's URI.
  const params = given && "revision" in given ? (given as VerdictParams) : afterwards.everything;
  if (!params) throw new Error("Open the changes first, with Review Agent's Changes.");
  try {
    report(services, params.agentId, await connection.call(`agent/${verdict}`, params));
  } finally {
    await Promise.all([afterwards.refresh(), sendUnreviewed(services, conversation.agentId)]);
  }
}

export function verdictCommands(services: Services): Commands {
  return {
    keepChanges: (given?: object) => decide(services, "keep", given),
    revertChanges: (given?: object) => decide(services, "revert", given),
    openChanged: ({ uri, line }: { uri: string; line: number }) => follow(`${uri}:${line}`),
  };
}

export const netChangeCommands: Record<string, AgentCommand> = {
  loadChanges: (services, agentId, { turnId }) =>
    Promise.resolve(sendChanges(services, agentId, turnId)),
  loadUnreviewed: (services, agentId) =>
    Promise.resolve(inBackground(sendUnreviewed(services, agentId))),
  showChanges: ({ afterwards }, agentId, { turnId }) => afterwards.show(agentId, turnId),
  takeBack: (services, agentId) => takeBack(services, agentId),
};
