// Opening conversations, and bringing things into them.

import * as vscode from "vscode";
import { attachFile, attachProblems, attachRange, pickAttachments } from "../chat/attachments";
import type { Choices } from "../chat/conversation";
import type { Target } from "../chat/messages";
import { ago, joined, spent, titleOf } from "../format";
import { type Commands, inform, pickFromSearch } from "../ui";
import { agentIcon } from "../views/agents";
import { type Services, showAgent } from "./services";

const LISTED = 50;

async function pickAgent({ connection }: Services): Promise<string | undefined> {
  const chosen = await pickFromSearch("Search names, prompts and answers", async (query) => {
    const lists = await Promise.all(
      [false, true].map((archived) =>
        connection.call("agent/list", { query: query || null, archived, limit: LISTED }),
      ),
    );
    return lists
      .flatMap(({ agents }) => agents)
      .map((agent) => ({
        label: titleOf(agent),
        description: joined(
          agent.archived && "archived",
          agent.profile,
          ago(agent.updatedAt),
          spent(agent.usage),
        ),
        iconPath: agentIcon(agent),
        agent,
      }));
  });
  const agentId = chosen?.agent.agentId;
  if (agentId && chosen.agent.archived) {
    await connection.call("agent/archive", { agentId, archived: false });
  }
  return agentId;
}

export function chatCommands(services: Services): Commands {
  const { approvals, chat, conversation, reviews } = services;
  let lastOpened: string | undefined;

  const startNew = (choices?: Choices): Promise<void> => {
    conversation.startNew(choices);
    return chat.focus();
  };
  return {
    openChat: () => chat.focus(),
    newAgent: () => startNew(),
    newDraft: () => startNew({ draft: true }),
    async openAgent(target?: Target) {
      const agentId = target?.agentId ?? (await pickAgent(services));
      if (agentId) await showAgent(services, agentId);
    },
    attach: async () => chat.attach(await pickAttachments()),
    async addSelection() {
      const editor = vscode.window.activeTextEditor;
      if (editor) await chat.attach([attachRange(editor.document, editor.selection)]);
    },
    async addFile(clicked?: vscode.Uri, selected?: vscode.Uri[]) {
      const uri = clicked ?? vscode.window.activeTextEditor?.document.uri;
      const uris = selected?.length ? selected : uri ? [uri] : [];
      await chat.attach(await Promise.all(uris.map(attachFile)));
    },
    async reviewFile() {
      const uri = vscode.window.activeTextEditor?.document.uri;
      if (!uri) return;
      const workspace = vscode.workspace.getWorkspaceFolder(uri)?.uri.toString();
      const attachments = [await attachFile(uri)];
      const params = { workspace, profile: "review", options: conversation.modelOptions };
      const { agentId } = await services.connection.call("agent/create", params);
      await showAgent(services, agentId);
      conversation.send({ text: `Review ${vscode.workspace.asRelativePath(uri)}.`, attachments });
    },
    async explainFinding({ id }: { id: string }) {
      const { findings } = await services.connection.call("finding/list", {});
      const finding = findings.find(({ findingId }) => findingId === id);
      if (!finding) throw new Error("That finding is gone.");
      const uri = vscode.Uri.parse(finding.uri);
      const text = `Explain this finding on line ${finding.line}, and change nothing: ${finding.message}`;
      await startNew({ workspace: vscode.workspace.getWorkspaceFolder(uri)?.uri.toString() });
      conversation.send({ text, attachments: [await attachFile(uri)] });
    },
    async fixProblems(uri: vscode.Uri, diagnostics: vscode.Diagnostic[]) {
      const attachments = [attachProblems(uri, diagnostics)];
      await chat.focus();
      conversation.send({ text: "Fix this problem.", attachments }, "followUp");
    },
    async nextApproval() {
      const { all } = approvals;
      const next = all[all.findIndex(({ approvalId }) => approvalId === lastOpened) + 1] ?? all[0];
      if (!next) return void inform("Nothing waits for you.");
      lastOpened = next.approvalId;
      if (next.changes?.length) return reviews.showApproval(next);
      const shown = conversation.agentId;
      if (!shown || !services.agents.lineage(next.agentId).includes(shown)) {
        await conversation.open(next.agentId);
      }
      await chat.focus(next.approvalId);
    },
  };
}

/** "Fix with agentls" on the errors and warnings of other extensions. */
export function offerFixes({ connection }: Services): vscode.Disposable {
  const kind = vscode.CodeActionKind.QuickFix;
  return vscode.languages.registerCodeActionsProvider(
    { scheme: "file" },
    {
      provideCodeActions({ uri }, _range, { diagnostics }) {
        const serious = diagnostics.filter(
          ({ severity }) => severity <= vscode.DiagnosticSeverity.Warning,
        );
        const own = connection.ownDiagnostics(uri);
        const others = serious.filter((each) => !own.includes(each));
        if (!others.length || connection.link.state !== "ready") return [];
        const action = new vscode.CodeAction("Fix with agentls", kind);
        action.command = { title: "", command: "agentls.fixProblems", arguments: [uri, others] };
        return [action];
      },
    },
    { providedCodeActionKinds: [kind] },
  );
}
