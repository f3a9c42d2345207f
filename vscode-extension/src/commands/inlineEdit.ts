import * as vscode from "vscode";
import { attachRange } from "../chat/attachments";
import { failure } from "../errors";
import { shorten } from "../format";
import type { AgentEvent, Approval, ErrorKind, TurnResult } from "../protocol.gen";
import { activeProposal } from "../review/review";
import { inBackground, inform, run, unlinked, warn } from "../ui";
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

/** An edit under way. Its chat is not open, so each thing that happens is shown here. */
class InlineEdit {
  private readonly document: vscode.TextDocument;
  private readonly cleanUp: vscode.Disposable;
  private endProgress: () => void;
  /** The document's when the user last had to do with this edit. */
  private version: number;
  private proposal: string | undefined;
  /** The latest proposal landed and the user said nothing, so the agent's reply is no news. */
  private isSettled = false;
  private wasCommented = false;

  constructor(
    private readonly services: Services,
    private readonly agentId: string,
    editor: vscode.TextEditor,
    range: vscode.Range,
    private readonly label: string,
  ) {
    this.document = editor.document;
    this.version = editor.document.version;
    const highlight = vscode.window.createTextEditorDecorationType({
      backgroundColor: new vscode.ThemeColor("editor.rangeHighlightBackground"),
    });
    editor.setDecorations(highlight, [range]);
    this.endProgress = this.showProgress();
    this.cleanUp = vscode.Disposable.from(
      highlight,
      services.connection.on("approval/changed", ({ approval, pending }) => {
        if (approval.agentId === agentId && pending) inBackground(this.offer(approval));
      }),
      services.connection.on("agent/event", (event) => {
        if (event.agentId === agentId) this.follow(event);
      }),
    );
  }

  report({ error, status, text }: TurnResult): void {
    if (error) throw failure(error.kind as ErrorKind, error.message);
    if (status === "completed" && !this.isSettled) {
      this.offerChat(inform(shorten(text, 200) || "The agent is done.", "Open Chat"));
    } else {
      const outcome = status === "completed" ? "Edited" : "Stopped editing";
      vscode.window.setStatusBarMessage(`${outcome} ${this.label}`, 5000);
    }
  }

  dispose(): void {
    this.endProgress();
    this.cleanUp.dispose();
  }

  private async offer(approval: Approval): Promise<void> {
    const { approvals, reviews } = this.services;
    this.endProgress();
    if (!approval.changes?.length) {
      return this.offerChat(inform(`Editing ${this.label}: ${approval.title}`, "Open Chat"));
    }
    // A review must not open under the fingers of a user who has moved on or is typing.
    const isHere =
      vscode.window.activeTextEditor?.document === this.document ||
      (this.proposal !== undefined && activeProposal()?.toString() === this.proposal);
    const isWaiting = isHere && this.document.version === this.version;
    if (!isWaiting && !(await inform(`The edit of ${this.label} is ready.`, "Review"))) return;
    if (!isWaiting && !approvals.get(approval.approvalId)) return;
    await reviews.showApproval(approval);
    this.proposal = activeProposal()?.toString();
  }

  private follow(event: AgentEvent): void {
    if (event.type === "approval.resolved") {
      this.wasCommented = Boolean(event.reason);
      this.endProgress();
      this.endProgress = this.showProgress();
    } else if (event.type === "tool.ended" && event.tool === "edit_file") {
      this.isSettled = event.status === "ok" && !this.wasCommented;
      if (this.proposal !== undefined) this.version = this.document.version;
      if (event.status === "error") {
        const why = shorten(event.output.split(/(?<=\.)\s/)[0] ?? "", 200);
        void warn(`The edit of ${this.label} did not land. ${why}`);
      }
    }
  }

  private showProgress(): () => void {
    return showProgress(`Editing ${this.label}`, () => run("stop", { agentId: this.agentId }));
  }

  private offerChat(chosen: Thenable<string | undefined>): void {
    inBackground(chosen.then((yes) => (yes ? showAgent(this.services, this.agentId) : undefined)));
  }
}

/** Select, say what to change, and review the result in place. */
export async function inlineEdit(services: Services): Promise<void> {
  const { connection, conversation } = services;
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
    // Its edit is reviewed in place, whatever the default mode.
    options: {
      ...conversation.modelOptions,
      mode: "ask",
      tools: TOOLS,
      extraInstructions: INSTRUCTIONS,
    },
  });
  const edit = new InlineEdit(services, agentId, editor, range, label);
  try {
    const content = [{ type: "text", text } as const, block];
    edit.report(await connection.call("agent/prompt", { agentId, content }));
  } finally {
    edit.dispose();
  }
}
