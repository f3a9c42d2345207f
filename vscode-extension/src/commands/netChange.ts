// What an agent has changed, all told: under each turn, and as one diff of many files.

import * as vscode from "vscode";
import type { FileChange } from "../protocol.gen";
import { inBackground, inform } from "../ui";
import type { AgentCommand, Services } from "./services";

const SCHEME = "agentls-changes";
const NO_TEXT = "This file is not text, or is too large to show here.";

/** The sides of the diff that was opened last. Open documents keep their own text. */
const texts = new Map<string, string>();

export function provideChanges(): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    provideTextDocumentContent: (uri) => texts.get(uri.toString()) ?? "",
  });
}

export function sendChanges(
  { connection, chat }: Services,
  agentId: string,
  turnId?: string | null,
): void {
  if (!turnId) return;
  const asked = connection.call("agent/diff", { agentId, turnId, brief: true });
  inBackground(asked.then((change) => chat.post({ type: "changes", turnId, change })));
}

function sides({ uri, kind, oldText, newText }: FileChange, revision: string) {
  const file = vscode.Uri.parse(uri);
  const side = (name: string, text = NO_TEXT): vscode.Uri => {
    const shown = file.with({ scheme: SCHEME, query: `${name}-${revision}` });
    texts.set(shown.toString(), text);
    return shown;
  };
  return [
    file,
    kind === "create" ? undefined : side("old", oldText),
    kind === "delete" ? undefined : side("new", newText),
  ];
}

export const netChangeCommands: Record<string, AgentCommand> = {
  loadChanges: (services, agentId, { turnId }) =>
    Promise.resolve(sendChanges(services, agentId, turnId)),

  async showChanges({ connection }, agentId, { turnId }) {
    const { changes, revision } = await connection.call("agent/diff", { agentId, turnId });
    if (!changes.length) return void inform("None of this agent's changes are in your files.");
    texts.clear();
    const files = changes.map((change) => sides(change, revision));
    const title = turnId ? "The turn's changes" : "The agent's changes";
    await vscode.commands.executeCommand("vscode.changes", title, files);
  },
};
