// Pictures that an agent has made or changed, as they are on disk now.

import { posix } from "node:path";
import * as vscode from "vscode";
import { MAX_ATTACHMENT_BYTES, pictureType } from "../chat/messages";
import type { FileChange } from "../protocol.gen";

const MAX_OPENED = 4;

/** As a `data:` URL, since the chat's page may load no file of the workspace. */
export async function pictureAt(target: string): Promise<string | undefined> {
  const uri = vscode.Uri.parse(target);
  const type = pictureType(posix.basename(uri.path));
  const status = await vscode.workspace.fs.stat(uri).then(undefined, () => undefined);
  if (!type || !status || status.size > MAX_ATTACHMENT_BYTES) return undefined;
  const data = Buffer.from(await vscode.workspace.fs.readFile(uri)).toString("base64");
  return `data:${type};base64,${data}`;
}

/** A diff of many files shows only text, so they stand beside it. */
export async function openPictures(changes: FileChange[]): Promise<void> {
  const pictures = changes.filter(({ kind, path }) => kind !== "delete" && pictureType(path));
  const options = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true, preview: false };
  for (const { uri } of pictures.slice(0, MAX_OPENED)) {
    await vscode.commands.executeCommand("vscode.open", vscode.Uri.parse(uri), options);
  }
}
