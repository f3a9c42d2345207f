import * as vscode from "vscode";
import { attachRange } from "../chat/attachments";
import { failure } from "../errors";
import { shorten } from "../format";
import type { ErrorKind } from "../protocol.gen";
import { inBackground, inform, run, unlinked } from "../ui";
import { type Services, showAgent } from "./services";

const TOOLS = ["view_file", "search_dir", "edit_file"];
const INSTRUCTIONS =
  "Change the attached lines as asked, with one edit_file call if you can. Change nothing else.";

/** Returns what ends it. */
function showProgress(title: string, onCancel: () => unknown): () => void {
  const ended = new vscode.EventEmitter<void>();
  const location = vscode.ProgressLocation.Notification;
  void vscode.window.withProgress(
    { location, title: unlinked(title), cancellable: true },
    (_, token) => {
      token.onCancellationRequested(onCancel);
      return new Promise<void>((resolve) => ended.event(resolve));
    },
  );
  return () => ended.fire();
}

/** Select, say what to change, and review the result in place. */
export async function inlineEdit(services: Services): Promise<void> {
  const { connection, conversation, reviews } = services;
  const editor = vscode.window.activeTextEditor;
  if (!editor) return;
  const { document, selection } = editor;
  const workspace = vscode.workspace.getWorkspaceFolder(document.uri)?.uri.toString();
  if (!workspace) throw new Error("Agents edit only the files of the open folders.");
  const { line } = selection.active;
  const range = selection.isEmpty ? new vscode.Range(line, 0, line + 1, 0) : selection;
  const { label, block } = attachRange(document, range);
  const text = await vscode.window.showInputBox({
    title: `Edit ${label}`,
    placeHolder: "What should change?",
  });
  if (!text?.trim()) return;

  const { agentId } = await connection.call("agent/create", {
    workspace,
    profile: "code",
    name: shorten(`Edit: ${text}`, 60),
    options: { ...conversation.modelOptions, tools: TOOLS, extraInstructions: INSTRUCTIONS },
  });
  const { version } = document;
  let proposed = false;
  const highlight = vscode.window.createTextEditorDecorationType({
    backgroundColor: new vscode.ThemeColor("editor.rangeHighlightBackground"),
  });
  editor.setDecorations(highlight, [range]);
  const endProgress = showProgress(`Editing ${label}`, () => run("stop", { agentId }));
  const watching = connection.on("approval/changed", ({ approval, pending }) => {
    if (approval.agentId !== agentId || !pending || !approval.changes?.length) return;
    proposed = true;
    endProgress();
    // A user who has moved on or typed meanwhile gets only the usual indicator.
    const isWaiting =
      vscode.window.activeTextEditor?.document === document && document.version === version;
    if (isWaiting) inBackground(reviews.showApproval(approval));
  });

  try {
    const content = [{ type: "text", text } as const, block];
    const result = await connection.call("agent/prompt", { agentId, content });
    if (result.error) throw failure(result.error.kind as ErrorKind, result.error.message);
    if (!proposed && result.status === "completed") {
      void inform(shorten(result.text, 200) || "The agent is done.", "Open Chat").then(
        (chosen) => chosen && showAgent(services, agentId),
      );
    }
  } finally {
    endProgress();
    watching.dispose();
    highlight.dispose();
  }
}
