// Branches, copies and the agent's own record.

import * as vscode from "vscode";
import { draftOf } from "../chat/composing";
import { pickFolder } from "../editor/places";
import { joined, shorten, titleOf, tokens } from "../format";
import type { EntryInfo, EntryKind, History } from "../protocol.gen";
import { confirm } from "../ui";
import { type AgentCommand, type Services, showAgent } from "./services";
import { reportUndo } from "./undo";

const MAX_IMPORT_BYTES = 32 * 1024 * 1024;
const ENTRY_ICONS: Record<EntryKind, string> = {
  prompt: "account",
  steer: "account",
  follow_up: "account",
  note: "info",
  response: "hubot",
  result: "tools",
  summary: "fold",
};

/** Lists the entries of every branch, the newest first. */
async function pickEntry({ connection }: Services, agentId: string): Promise<number | undefined> {
  const entries = new Map<number | undefined, EntryInfo>();
  let page: History | undefined;
  do {
    page = await connection.call("agent/history", {
      agentId,
      after: page?.entries.at(-1)?.entryId,
    });
    for (const entry of page.entries) entries.set(entry.entryId, entry);
  } while (page.more);

  const current = new Set<EntryInfo>();
  for (let entry = entries.get(page.head); entry; entry = entries.get(entry.parentId)) {
    current.add(entry);
  }
  const { head } = page;
  const items = [...entries.values()].reverse().map((entry) => ({
    label: shorten(entry.text, 100) || "(tool calls)",
    description: joined(entry.entryId === head && "now", !current.has(entry) && "another branch"),
    iconPath: new vscode.ThemeIcon(ENTRY_ICONS[entry.kind]),
    entryId: entry.entryId,
  }));
  const chosen = await vscode.window.showQuickPick([...items, { label: "The start", entryId: 0 }], {
    title: "Continue after which entry?",
  });
  return chosen?.entryId;
}

/** Into the input box, to be changed and sent again. */
async function restorePrompt(services: Services, agentId: string, turnId?: string): Promise<void> {
  if (!turnId) return;
  const prompt = await services.connection.call("agent/recall", { agentId, turnId });
  services.chat.post({ type: "restore", draft: draftOf(prompt) });
}

export const historyCommands: Record<string, AgentCommand> = {
  async rewind(services, agentId, target) {
    const entryId = target.entryId ?? (await pickEntry(services, agentId));
    if (entryId === undefined) return;
    const chosen = await vscode.window.showQuickPick(
      [
        { label: "Conversation and files", description: "undoes later turns", undoFiles: true },
        { label: "Conversation only", description: "files stay as they are", undoFiles: false },
      ],
      { title: "Rewind", placeHolder: "Nothing is deleted: later messages stay on their branch" },
    );
    if (!chosen) return;
    const params = { agentId, entryId, undoFiles: chosen.undoFiles };
    const { undone } = await services.connection.call("agent/rewind", params);
    for (const result of undone) reportUndo(services, agentId, result);
    await restorePrompt(services, agentId, target.turnId);
    await showAgent(services, agentId);
  },

  async fork(services, agentId, { entryId, turnId }) {
    const created = await services.connection.call("agent/fork", { agentId, entryId });
    await showAgent(services, created.agentId);
    await restorePrompt(services, agentId, turnId);
  },

  async compact({ connection }, agentId) {
    const { tokensAfter } = await vscode.window.withProgress(
      { location: { viewId: "agentls.chat" } },
      () => connection.call("agent/compact", { agentId }),
    );
    vscode.window.setStatusBarMessage(`History compacted to ${tokens(tokensAfter)}`, 5000);
  },

  async export({ connection }, agentId) {
    const chosen = await vscode.window.showQuickPick(
      [
        { label: "Markdown", description: "to read", format: "markdown" as const },
        { label: "JSON", description: "to import elsewhere", format: "json" as const },
      ],
      { title: "Export as" },
    );
    if (!chosen) return;
    const { text } = await connection.call("agent/export", { agentId, format: chosen.format });
    const options = { content: text, language: chosen.format };
    await vscode.window.showTextDocument(await vscode.workspace.openTextDocument(options));
  },

  async rename({ connection, agents }, agentId, { text }) {
    const value = agents.get(agentId)?.name;
    const name = (
      text ?? (await vscode.window.showInputBox({ title: "Agent's name", value }))
    )?.trim();
    if (name) await connection.call("agent/rename", { agentId, name });
  },

  archive: ({ connection }, agentId) => connection.call("agent/archive", { agentId }),

  async delete({ connection, agents }, agentId) {
    const agent = agents.get(agentId);
    const question = `Delete "${agent ? titleOf(agent) : agentId}"?`;
    const detail = "Its history, sub-agents, draft and undo records go for good.";
    if (await confirm(question, detail, "Delete")) {
      await connection.call("agent/delete", { agentId });
    }
  },
};

export async function importAgent(services: Services): Promise<void> {
  const filters = { "Exported agent": ["json"] };
  const [uri] = (await vscode.window.showOpenDialog({ openLabel: "Import", filters })) ?? [];
  const folder = uri && (await pickFolder());
  if (!uri || !folder) return;
  if ((await vscode.workspace.fs.stat(uri)).size > MAX_IMPORT_BYTES) {
    throw new Error(`The file is over the limit of ${MAX_IMPORT_BYTES / 2 ** 20} MB.`);
  }
  const { agentId } = await services.connection.call("agent/import", {
    workspace: folder.uri.toString(),
    text: new TextDecoder().decode(await vscode.workspace.fs.readFile(uri)),
    profile: services.conversation.nextProfile,
  });
  await showAgent(services, agentId);
}
