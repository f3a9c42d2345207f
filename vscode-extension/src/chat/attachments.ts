import { posix } from "node:path";
import * as vscode from "vscode";
import { convertDiagnostics } from "../editor/diagnostics";
import { openDocument, resolvePath } from "../editor/places";
import { count } from "../format";
import type { CursorBlock } from "../protocol.gen";
import { inform, pickFromSearch } from "../ui";
import { type Attachment, type Draft, MAX_ATTACHMENT_BYTES, MEDIA_TYPES } from "./messages";

const MAX_MATCHES = 20;
const MAX_FILES_WITH_PROBLEMS = 50;

function isInWorkspace(uri: vscode.Uri): boolean {
  return uri.scheme === "file" && Boolean(vscode.workspace.getWorkspaceFolder(uri));
}

function byReference(uri: vscode.Uri): Attachment {
  const label = vscode.workspace.asRelativePath(uri);
  return { label, block: { type: "file", uri: uri.toString() } };
}

/** The lines that a range touches, from 1. */
export function linesOf({ start, end }: vscode.Range): { startLine: number; endLine: number } {
  const endsAtBreak = end.character === 0 && end.line > start.line;
  return { startLine: start.line + 1, endLine: endsAtBreak ? end.line : end.line + 1 };
}

/** A workspace's file is read by the daemon, under the policy. Any other text travels along. */
export function attachRange(document: vscode.TextDocument, range: vscode.Range): Attachment {
  const name = posix.basename(document.uri.path);
  const lines = range.isEmpty ? undefined : linesOf(range);
  const span = lines && [...new Set([lines.startLine, lines.endLine])].join("-");
  const text = isInWorkspace(document.uri) ? undefined : document.getText(lines && range);
  return {
    label: span ? `${name}:${span}` : name,
    block: { type: "file", uri: document.uri.toString(), ...lines, text },
  };
}

export function editorContext(): Attachment | undefined {
  const editor = vscode.window.activeTextEditor;
  if (!editor || !isInWorkspace(editor.document.uri)) return undefined;
  return attachRange(editor.document, editor.selection);
}

/** Where the user is, even if they attach nothing. */
export function cursor(): CursorBlock | undefined {
  const editor = vscode.window.activeTextEditor;
  if (!editor || !isInWorkspace(editor.document.uri)) return undefined;
  const { line, character } = editor.selection.active;
  const uri = editor.document.uri.toString();
  return { type: "cursor", uri, line: line + 1, column: character + 1 };
}

export async function attachFile(uri: vscode.Uri): Promise<Attachment> {
  const name = posix.basename(uri.path);
  const mediaType = MEDIA_TYPES[posix.extname(name).slice(1).toLowerCase()];
  if (!mediaType && isInWorkspace(uri)) return byReference(uri);
  if (!openDocument(uri) && (await vscode.workspace.fs.stat(uri)).size > MAX_ATTACHMENT_BYTES) {
    throw new Error(`${name} is over the limit of ${MAX_ATTACHMENT_BYTES / 2 ** 20} MB.`);
  }
  if (!mediaType) {
    return attachRange(await vscode.workspace.openTextDocument(uri), new vscode.Range(0, 0, 0, 0));
  }
  const data = Buffer.from(await vscode.workspace.fs.readFile(uri)).toString("base64");
  const type = mediaType.startsWith("image/") ? "image" : "document";
  return { label: name, block: { type, mediaType, data, name } };
}

function isMedia({ block }: Attachment): boolean {
  if (block.type !== "file" || block.text !== undefined || block.startLine) return false;
  return posix.extname(block.uri).slice(1).toLowerCase() in MEDIA_TYPES;
}

/** With the workspace's files that are named after `@`, and each image or PDF as what it is. */
export async function completed(
  draft: Draft,
  mentions: string[],
  folder?: vscode.Uri,
): Promise<Draft> {
  const all = [...draft.attachments];
  for (const name of mentions.slice(0, MAX_MATCHES)) {
    const uri =
      (await resolvePath(name, folder)) ??
      (await resolvePath(name.replace(/[.,;:!?)]+$/, ""), folder));
    const isFile = uri && (await vscode.workspace.fs.stat(uri)).type & vscode.FileType.File;
    if (isFile && isInWorkspace(uri)) all.push(byReference(uri));
  }
  const distinct = new Map(all.map((each) => [JSON.stringify(each.block), each]));
  const attachments = [...distinct.values()].map(async (each) =>
    isMedia(each) && "uri" in each.block ? attachFile(vscode.Uri.parse(each.block.uri)) : each,
  );
  return { ...draft, attachments: await Promise.all(attachments) };
}

export function attachProblems(uri: vscode.Uri, found: readonly vscode.Diagnostic[]): Attachment {
  return {
    label: `${count(found.length, "problem")} in ${posix.basename(uri.path)}`,
    block: {
      type: "diagnostics",
      uri: uri.toString(),
      diagnostics: convertDiagnostics(uri, found),
    },
  };
}

/** Open files first, and then those whose name holds `query`. */
export async function findFiles(query: string): Promise<Attachment[]> {
  const wanted = query.toLowerCase();
  const open = vscode.workspace.textDocuments
    .map(({ uri }) => uri)
    .filter((uri) => isInWorkspace(uri) && byReference(uri).label.toLowerCase().includes(wanted));
  const glob = query.replace(/[*?[\]{},]/g, "?").replace(/[a-z]/gi, (letter) => {
    return `[${letter.toLowerCase()}${letter.toUpperCase()}]`;
  });
  const hidden = Object.entries({
    ...vscode.workspace.getConfiguration("files").get<object>("exclude"),
    ...vscode.workspace.getConfiguration("search").get<object>("exclude"),
  }).flatMap(([pattern, isOn]) => (isOn === true && !pattern.includes("{") ? [pattern] : []));
  const pattern = query.endsWith("/") || !query ? `**/${glob}*` : `**/*${glob}*`;
  const found = await vscode.workspace.findFiles(pattern, `{${hidden.join(",")}}`, 500);
  found.sort((a, b) => a.path.length - b.path.length);
  const unique = new Map([...open, ...found].map((uri) => [uri.toString(), uri]));
  return [...unique.values()].slice(0, MAX_MATCHES).map(byReference);
}

async function pickWorkspaceFile(): Promise<Attachment[]> {
  const chosen = await pickFromSearch("Search files by name", findFiles);
  if (chosen?.block.type !== "file") return [];
  return [await attachFile(vscode.Uri.parse(chosen.block.uri))];
}

async function pickFromDisk(): Promise<Attachment[]> {
  const uris = await vscode.window.showOpenDialog({ canSelectMany: true, openLabel: "Attach" });
  return Promise.all((uris ?? []).map(attachFile));
}

function allProblems(): Attachment[] {
  const files = vscode.languages
    .getDiagnostics()
    .filter(([uri, found]) => isInWorkspace(uri) && found.length);
  if (!files.length) void inform("No problems are reported.");
  return files.slice(0, MAX_FILES_WITH_PROBLEMS).map(([uri, found]) => attachProblems(uri, found));
}

async function pickUrl(): Promise<Attachment[]> {
  const typed = await vscode.window.showInputBox({
    title: "Address of a page, image or document",
    validateInput: (text) => (/^\s*https?:\/\/\S+\s*$/i.test(text) ? "" : "Give an http(s) URL."),
  });
  const url = typed?.trim();
  return url ? [{ label: url.replace(/^\w+:\/\//, ""), block: { type: "url", url } }] : [];
}

export async function pickAttachments(): Promise<Attachment[]> {
  const editor = vscode.window.activeTextEditor;
  const current = editor && attachRange(editor.document, editor.selection);
  const chosen = await vscode.window.showQuickPick(
    [
      ...(current ? [{ label: `$(selection) ${current.label}`, pick: () => [current] }] : []),
      { label: "$(file) A file of the workspace…", pick: pickWorkspaceFile },
      { label: "$(file-media) An image, PDF or other file…", pick: pickFromDisk },
      { label: "$(warning) Problems", pick: allProblems },
      { label: "$(globe) A web page…", pick: pickUrl },
    ],
    { title: "Attach" },
  );
  return chosen ? chosen.pick() : [];
}
