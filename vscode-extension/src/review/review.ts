import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import * as vscode from "vscode";
import { openDocument } from "../editor/places";
import type { Decision, FileChange } from "../protocol.gen";
import { type Block, blocksBetween, hunksIn, replaceLines } from "./hunks";
import type { MemoryFiles } from "./memoryFiles";

export const BASE_SCHEME = "agentls-base";
export const PROPOSAL_SCHEME = "agentls-proposal";

export interface Verdict {
  decision: Decision;
  hunks?: number[];
  amended?: Record<string, string>;
  reason?: string;
}

export interface Proposal {
  /** An approval's id, or for a draft its agent's. */
  id: string;
  kind: "approval" | "draft";
  changes: FileChange[];
  answer(verdict: Verdict): Promise<void>;
}

export function proposalOf(tab: vscode.Tab | undefined): vscode.Uri | undefined {
  const input = tab?.input;
  const uri = input instanceof vscode.TabInputTextDiff ? input.modified : undefined;
  return uri?.scheme === PROPOSAL_SCHEME ? uri : undefined;
}

export function allTabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap((group) => group.tabs);
}

export class ReviewedFile {
  readonly left: vscode.Uri;
  readonly right: vscode.Uri;

  constructor(
    readonly change: FileChange,
    private readonly files: MemoryFiles,
  ) {
    const path = posix.join("/", change.newPath ?? change.path);
    this.left = vscode.Uri.from({ scheme: BASE_SCHEME, path, query: randomUUID() });
    this.right = this.left.with({ scheme: PROPOSAL_SCHEME });
    files.set(this.left, change.oldText ?? "");
    files.set(this.right, change.newText ?? "");
  }

  /** Whether choosing among its hunks says all there is to say about the change. */
  get isPlain(): boolean {
    return this.change.kind !== "move" && this.change.hunks.length > 0;
  }

  get text(): string {
    const document = openDocument(this.right);
    const text = document?.isDirty ? document.getText() : this.files.text(this.right);
    return text === this.change.newText ? text : text.replaceAll("\r\n", "\n");
  }

  get blocks(): Block[] {
    return blocksBetween(this.change, this.files.text(this.left), this.text);
  }

  accept({ leftStart, left, right }: Block): void {
    this.files.set(this.left, replaceLines(this.files.text(this.left), leftStart, left, right));
  }

  async refuse({ rightStart, left, right }: Block): Promise<void> {
    const edit = new vscode.WorkspaceEdit();
    const lines = new vscode.Range(rightStart, 0, rightStart + right.length, 0);
    edit.replace(this.right, lines, left.join(""));
    await vscode.workspace.applyEdit(edit);
  }
}

/** One proposal in the diff editor, a file at a time. */
export class Review {
  readonly files: ReviewedFile[];

  constructor(
    readonly proposal: Proposal,
    private readonly memory: MemoryFiles,
  ) {
    this.files = proposal.changes.map((change) => new ReviewedFile(change, memory));
  }

  fileAt(uri: vscode.Uri | undefined): ReviewedFile | undefined {
    return this.files.find((file) => file.right.toString() === uri?.toString());
  }

  async show(file = this.files[0]): Promise<void> {
    if (!file) return;
    const { kind, path, newPath } = file.change;
    const note = { edit: "Proposed", create: "New", delete: "Delete", move: `Move to ${newPath}` };
    const title = `${posix.basename(path)} (${note[kind]})`;
    const line = file.blocks[0]?.rightStart ?? 0;
    const options = { preview: false, selection: new vscode.Range(line, 0, line, 0) };
    await vscode.commands.executeCommand("vscode.diff", file.left, file.right, title, options);
  }

  /** What the right sides now say. */
  verdict(): Verdict {
    const hunks: number[] = [];
    const amended: [string, string][] = [];
    for (const { change, text } of this.files) {
      const taken = text === change.newText ? change.hunks : hunksIn(change, text);
      if (!taken) amended.push([change.path, text]);
      for (const hunk of taken ?? change.hunks) hunks.push(hunk.id);
    }
    if (!hunks.length && !amended.length && this.files.every((file) => file.isPlain)) {
      return { decision: "deny" };
    }
    const total = this.files.reduce((sum, file) => sum + file.change.hunks.length, 0);
    return {
      decision: "allow",
      hunks: hunks.length < total ? hunks : undefined,
      amended: amended.length ? Object.fromEntries(amended) : undefined,
    };
  }

  async close(): Promise<void> {
    // Saving, which goes to memory, spares the user the question about a dirty tab.
    for (const { right } of this.files) {
      const document = openDocument(right);
      if (document?.isDirty) await document.save();
    }
    const tabs = allTabs().filter((tab) => this.fileAt(proposalOf(tab)));
    await vscode.window.tabGroups.close(tabs, true);
    for (const { left, right } of this.files) {
      this.memory.delete(left);
      this.memory.delete(right);
    }
  }
}
