import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import * as vscode from "vscode";
import { openDocument } from "../editor/places";
import type { FileChange } from "../protocol.gen";
import { type Block, blocksBetween, hunksIn, replaceLines } from "./hunks";
import type { MemoryFiles } from "./memoryFiles";

export const BASE_SCHEME = "agentls-base";
export const PROPOSAL_SCHEME = "agentls-proposal";

/** All that was decided about one file. */
export interface Sides {
  /** Makes the two URIs unique, and finds them again for a restored tab. */
  key: string;
  left: string;
  right: string;
}

/** A change that no lines show gets one line that says it, to accept or refuse like any other. */
function withLines(change: FileChange): FileChange {
  if (!change.opaque) return change;
  const lines = { oldText: "", newText: `${change.note ?? "Changes it"}\n` };
  return { ...change, ...lines, hunks: change.hunks.map((hunk) => ({ ...hunk, ...lines })) };
}

export class ReviewedFile {
  readonly change: FileChange;
  readonly left: vscode.Uri;
  readonly right: vscode.Uri;

  constructor(
    change: FileChange,
    private readonly files: MemoryFiles,
    earlier?: Sides,
  ) {
    this.change = withLines(change);
    const name = posix.join("/", change.newPath ?? change.path);
    // By its own name, VS Code would open it in a viewer that has no hunks.
    const path = change.opaque || /\.(ipynb|svg)$/i.test(name) ? `${name}.txt` : name;
    this.left = vscode.Uri.from({ scheme: BASE_SCHEME, path, query: earlier?.key ?? randomUUID() });
    this.right = this.left.with({ scheme: PROPOSAL_SCHEME });
    files.create(this.left, earlier?.left ?? this.change.oldText ?? "");
    files.create(this.right, earlier?.right ?? this.change.newText ?? "");
  }

  get sides(): Sides {
    return { key: this.left.query, left: this.files.text(this.left), right: this.text };
  }

  get blocks(): Block[] {
    return blocksBetween(this.change, this.files.text(this.left), this.text);
  }

  /** The left side holds what was accepted, and the right one all that was not refused. */
  choice(side: "left" | "right"): { hunks: number[]; amended?: string } {
    const { change } = this;
    const text = this.sides[side];
    const taken = text === change.newText ? change.hunks : hunksIn(change, text);
    if (!taken && change.opaque) {
      throw new Error(`${change.path} has no text to amend. Undo your typing, or refuse it.`);
    }
    return {
      hunks: (taken ?? change.hunks).map(({ id }) => id),
      amended: taken ? undefined : text,
    };
  }

  accept({ leftStart, left, right }: Block): void {
    this.files.set(this.left, replaceLines(this.files.text(this.left), leftStart, left, right));
  }

  refuse(block: Block): Promise<void> {
    return this.replace(block, block.left);
  }

  async keepBoth(block: Block): Promise<void> {
    const first = block.left.map((line) => (line.endsWith("\n") ? line : `${line}\n`));
    const right = [...first, ...block.right];
    await this.replace(block, right);
    this.accept({ ...block, right });
  }

  private get text(): string {
    const document = openDocument(this.right);
    const text = document?.isDirty ? document.getText() : this.files.text(this.right);
    return text === this.change.newText ? text : text.replaceAll("\r\n", "\n");
  }

  private async replace({ rightStart, right }: Block, lines: string[]): Promise<void> {
    const edit = new vscode.WorkspaceEdit();
    const range = new vscode.Range(rightStart, 0, rightStart + right.length, 0);
    edit.replace(this.right, range, lines.join(""));
    await vscode.workspace.applyEdit(edit);
  }
}
