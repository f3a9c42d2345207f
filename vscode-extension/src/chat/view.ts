import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { Daemon } from "../daemon/daemon";
import { pictureAt } from "../editor/pictures";
import { follow, resolvePath } from "../editor/places";
import { count, titleOf } from "../format";
import type { Reviews } from "../review/reviews";
import { onSettingsChange } from "../settings";
import { batched, run, setContext, showError } from "../ui";
import { attachFile, findFiles } from "./attachments";
import type { Conversation } from "./conversation";
import type { Attachment, FromWebview, ToWebview } from "./messages";
import { chatState } from "./state";

const VIEW = "agentls.chat";

function page(webview: vscode.Webview, dist: vscode.Uri): string {
  const nonce = randomUUID();
  const url = (name: string): string =>
    webview.asWebviewUri(vscode.Uri.joinPath(dist, name)).toString();
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    "img-src data:",
    `font-src ${webview.cspSource}`,
    "base-uri 'none'",
    "form-action 'none'",
  ].join("; ");
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <link rel="stylesheet" href="${url("chat.css")}">
  </head>
  <body><script nonce="${nonce}" src="${url("chat.js")}"></script></body>
</html>`;
}

/** The sidebar's webview, and its traffic in both directions. */
export class ChatView implements vscode.WebviewViewProvider, vscode.Disposable {
  private view?: vscode.WebviewView;
  private isListening = false;
  /** A turn ended while the chat was hidden. */
  private hasUnread = false;
  /** What the user sent to a page that is still loading. */
  private early: ToWebview[] = [];
  private readonly registrations: vscode.Disposable;

  constructor(
    private readonly dist: vscode.Uri,
    private readonly daemon: Daemon,
    private readonly conversation: Conversation,
    private readonly reviews: Reviews,
  ) {
    const refresh = batched(20, () => this.refresh());
    this.registrations = vscode.Disposable.from(
      vscode.window.registerWebviewViewProvider(VIEW, this, {
        webviewOptions: { retainContextWhenHidden: true },
      }),
      conversation.onMessage((message) => this.post(message)),
      daemon.connection.on("agent/event", ({ agentId, type }) => {
        if (type !== "turn.ended" || agentId !== conversation.agentId) return;
        this.hasUnread = this.view?.visible === false;
        refresh();
      }),
      conversation.onDidChange(refresh),
      daemon.connection.onDidChangeLink(refresh),
      daemon.agents.onDidChange(refresh),
      daemon.approvals.onDidChange(refresh),
      daemon.projects.onDidChange(refresh),
      onSettingsChange(["profile", "whileBusy", "attachSelection"], refresh),
      vscode.window.onDidChangeActiveTextEditor(refresh),
      vscode.window.onDidChangeTextEditorSelection(batched(100, refresh)),
    );
  }

  dispose(): void {
    this.registrations.dispose();
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    view.webview.options = { enableScripts: true, localResourceRoots: [this.dist] };
    view.webview.html = page(view.webview, this.dist);
    view.webview.onDidReceiveMessage((message: FromWebview) =>
      this.receive(message).catch(showError),
    );
    view.onDidChangeVisibility(() => {
      this.hasUnread = false;
      this.refresh();
    });
    view.onDidDispose(() => {
      if (this.view !== view) return;
      this.view = undefined;
      this.isListening = false;
      this.conversation.releaseAll();
    });
  }

  /** Focuses the input box, or an approval's card. */
  async focus(approvalId?: string): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW}.focus`);
    this.refresh();
    this.post({ type: "focus", approvalId });
  }

  async attach(attachments: Attachment[]): Promise<void> {
    this.post({ type: "attach", attachments });
    await this.focus();
  }

  post(message: ToWebview): void {
    if (this.isListening) void this.view?.webview.postMessage(message);
    else if (["attach", "restore", "focus"].includes(message.type)) this.early.push(message);
  }

  private refresh(): void {
    const { agent } = this.conversation;
    setContext("hasAgent", Boolean(agent));
    if (!this.view) return;
    const waiting = this.daemon.approvals.all.length;
    this.view.badge = waiting
      ? { value: waiting, tooltip: `${count(waiting, "request")} waiting` }
      : { value: Number(this.hasUnread), tooltip: this.hasUnread ? "The turn has ended" : "" };
    this.view.description = agent && titleOf(agent);
    this.post({ type: "state", state: chatState(this.daemon, this.conversation) });
  }

  private async receive(message: FromWebview): Promise<unknown> {
    const { conversation, daemon } = this;
    const folder = conversation.project?.folder.uri;
    switch (message.type) {
      case "ready":
        this.isListening = true;
        conversation.releaseAll();
        this.refresh();
        for (const each of this.early.splice(0)) this.post(each);
        return conversation.reload();
      case "send":
        return conversation.send(message.draft, message.whileBusy, message.mentions);
      case "hold":
        return conversation.hold(message.itemId);
      case "release":
        return conversation.release(message.itemId, message.edited);
      case "command":
        return run(message.command, message.target);
      case "respond": {
        const { answer } = message;
        const offered = daemon.approvals.get(answer.approvalId)?.offersAuto;
        if (offered && answer.mode) conversation.rememberMode(answer.mode);
        const chosen = this.reviews.verdictOn(
          answer.approvalId,
          answer.decision,
          answer.reason ?? undefined,
        );
        return daemon.approvals.respond({ ...answer, ...chosen });
      }
      case "review": {
        const approval = daemon.approvals.get(message.approvalId);
        return approval && this.reviews.showApproval(approval);
      }
      case "follow":
        return follow(message.target, folder);
      case "findFiles":
        return this.post({ ...message, type: "files", files: await findFiles(message.query) });
      case "findResources": {
        const asked = { query: message.query, workspace: folder?.toString() };
        const found = await daemon.connection.call("mcp/resources", asked).catch(() => undefined);
        return this.post({ ...message, type: "resources", resources: found?.resources ?? [] });
      }
      case "picture":
        // A draft's files are not on disk.
        if (conversation.agent?.draft) return;
        return this.post({ ...message, source: await pictureAt(message.uri) });
      case "listCommands": {
        const scope = { agentId: conversation.agentId, workspace: folder?.toString() };
        // Without a connection or a folder, the editor's own commands are still offered.
        const listed = await daemon.connection.call("command/list", scope).catch(() => undefined);
        return this.post({ type: "commands", commands: listed?.commands ?? [] });
      }
      case "drop": {
        const found = await Promise.all(message.uris.map((uri) => resolvePath(localPath(uri))));
        return this.attach(await Promise.all(found.flatMap((uri) => (uri ? attachFile(uri) : []))));
      }
      case "copy":
        return vscode.env.clipboard.writeText(message.text);
      case "insert": {
        const editor = vscode.window.activeTextEditor;
        if (!editor) throw new Error("Open a file to insert the code into.");
        return editor.edit((edit) => edit.replace(editor.selection, message.text));
      }
      case "save":
        for (const path of message.paths) {
          const uri = await resolvePath(path, folder);
          if (uri) await vscode.workspace.save(uri);
        }
        return;
      case "openFolder":
        return vscode.commands.executeCommand("vscode.openFolder");
      case "loadEarlier":
        return conversation.loadEarlier();
    }
  }
}

/** In a remote window, a dragged file has a `vscode-remote:` URI. */
function localPath(uri: string): string {
  const parsed = vscode.Uri.parse(uri);
  return (parsed.scheme === "file" ? parsed : vscode.Uri.file(parsed.path)).fsPath;
}
