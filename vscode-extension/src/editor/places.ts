import { isAbsolute } from "node:path";
import * as vscode from "vscode";

/** The folder of the active file, or else the first. */
export function currentFolder(): vscode.WorkspaceFolder | undefined {
  const uri = vscode.window.activeTextEditor?.document.uri;
  return (
    (uri && vscode.workspace.getWorkspaceFolder(uri)) ?? vscode.workspace.workspaceFolders?.[0]
  );
}

export async function pickFolder(): Promise<vscode.WorkspaceFolder | undefined> {
  const folders = vscode.workspace.workspaceFolders ?? [];
  return folders.length > 1 ? vscode.window.showWorkspaceFolderPick() : folders[0];
}

export function openDocument(uri: vscode.Uri): vscode.TextDocument | undefined {
  const wanted = uri.toString();
  return vscode.workspace.textDocuments.find((document) => document.uri.toString() === wanted);
}

export async function resolvePath(
  path: string,
  first?: vscode.Uri,
): Promise<vscode.Uri | undefined> {
  const folders = (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri);
  const bases = first ? [first, ...folders] : folders;
  let candidates = bases.map((base) => vscode.Uri.joinPath(base, path));
  if (path.startsWith("file:")) candidates = [vscode.Uri.parse(path)];
  else if (isAbsolute(path)) candidates = [vscode.Uri.file(path)];
  for (const uri of candidates) {
    const exists = await vscode.workspace.fs.stat(uri).then(Boolean, () => false);
    if (exists) return uri;
  }
}

/** From 1, of the Markdown heading that a link's `#part` names. */
async function headingLine(uri: vscode.Uri, part: string): Promise<number> {
  const letters = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  const text = await vscode.workspace.openTextDocument(uri).then(
    (document) => document.getText(),
    () => "",
  );
  return (
    1 +
    text.split("\n").findIndex((line) => line.startsWith("#") && letters(line) === letters(part))
  );
}

/** Follows a link that a model wrote: to the web, or to `path`, `path:12`, `path#L12` or `path#part`. */
export async function follow(target: string, folder?: vscode.Uri): Promise<void> {
  if (/^https?:\/\//i.test(target)) {
    await vscode.env.openExternal(vscode.Uri.parse(target));
    return;
  }
  const [, path = target, number, part] =
    /^(.*?)(?:(?::|#L)(\d+)(?:[-:]L?\d+)?|#([^#/]*))$/.exec(target) ?? [];
  const uri = (await resolvePath(path, folder)) ?? (await resolvePath(target, folder));
  const line = number ?? (uri && part && (await headingLine(uri, part)));
  if (!uri) {
    // The first character would choose Quick Open's mode, as `>` does commands.
    const query = target.replace(/^\W+/, "");
    await vscode.commands.executeCommand("workbench.action.quickOpen", query);
  } else if ((await vscode.workspace.fs.stat(uri)).type & vscode.FileType.Directory) {
    await vscode.commands.executeCommand("revealInExplorer", uri);
  } else {
    const start = line ? new vscode.Position(Math.max(Number(line) - 1, 0), 0) : undefined;
    const selection = start && new vscode.Range(start, start);
    await vscode.commands.executeCommand("vscode.open", uri, { selection });
  }
}
