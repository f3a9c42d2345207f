import { posix } from "node:path";
import * as vscode from "vscode";
import { openDocument } from "../editor/places";
import type { Decision, FileChange } from "../protocol.gen";
import type { MemoryFiles } from "./memoryFiles";
import { PROPOSAL_SCHEME, ReviewedFile, type Sides } from "./reviewedFile";

export interface Verdict {
  decision: Decision;
  /** Absent from a refusal that did not go hunk by hunk. */
  hunks?: number[];
  amended?: Record<string, string>;
  reason?: string;
}

export interface Proposal {
  /** An approval's id, or for a draft and its conflicts the agent's. */
  id: string;
  kind: "approval" | "draft" | "conflict";
  changes: FileChange[];
  revision?: string;
}

/** A review, as it outlasts the window. */
export interface Progress {
  proposal: Proposal;
  sides: (Sides | undefined)[];
  comments: string[];
}

export function proposalOf(tab: vscode.Tab | undefined): vscode.Uri | undefined {
  const input = tab?.input;
  const uri = input instanceof vscode.TabInputTextDiff ? input.modified : undefined;
  return uri?.scheme === PROPOSAL_SCHEME ? uri : undefined;
}

export function activeProposal(): vscode.Uri | undefined {
  return proposalOf(vscode.window.tabGroups.activeTabGroup.activeTab);
}

export function allTabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap((group) => group.tabs);
}

/** One proposal in the diff editor, a file at a time. */
export class Review {
  readonly proposal: Proposal;
  readonly files: ReviewedFile[];
  /** On single hunks. They go with the answer. */
  readonly comments: string[];
  /** The user is answering here, and not in the chat or another client. */
  isAnswering = false;
  private opening?: Thenable<unknown>;

  constructor(
    { proposal, sides, comments }: Progress,
    private readonly memory: MemoryFiles,
  ) {
    this.proposal = proposal;
    this.comments = comments;
    this.files = proposal.changes.map((change, i) => new ReviewedFile(change, memory, sides[i]));
  }

  get progress(): Progress {
    const { proposal, comments } = this;
    return { proposal, comments, sides: this.files.map((file) => file.sides) };
  }

  fileAt(uri: vscode.Uri | undefined): ReviewedFile | undefined {
    return this.files.find((file) => file.right.toString() === uri?.toString());
  }

  async show(file = this.files.find((each) => each.blocks.length) ?? this.files[0]): Promise<void> {
    if (!file) return;
    const { kind, path, newPath } = file.change;
    const note = { edit: "Proposed", create: "New", delete: "Delete", move: `Move to ${newPath}` };
    const about = this.proposal.kind === "conflict" ? "Yours ↔ Draft" : note[kind];
    const title = `${posix.basename(path)} (${about})`;
    const line = file.blocks[0]?.rightStart ?? 0;
    const options = { preview: false, selection: new vscode.Range(line, 0, line, 0) };
    const { left, right } = file;
    this.opening = vscode.commands.executeCommand("vscode.diff", left, right, title, options);
    await this.opening;
  }

  /** What was decided so far, with every other hunk accepted or refused. */
  verdict(rest: Decision, comment?: string): Verdict {
    const side = rest === "allow" ? "right" : "left";
    const choices = this.files.map((file) => ({ path: file.change.path, ...file.choice(side) }));
    const hunks = choices.flatMap((choice) => choice.hunks);
    const amended = choices.flatMap(({ path, amended }) =>
      amended === undefined ? [] : [[path, amended] as const],
    );
    const total = this.files.reduce((sum, file) => sum + file.change.hunks.length, 0);
    return {
      decision: hunks.length ? "allow" : "deny",
      hunks: hunks.length < total ? hunks : undefined,
      amended: amended.length ? Object.fromEntries(amended) : undefined,
      reason: [...this.comments, comment?.trim()].filter(Boolean).join("\n") || undefined,
    };
  }

  async close(): Promise<void> {
    // A tab that is still opening is not listed yet, and would stay.
    await this.opening?.then(undefined, () => {});
    // Saving, which goes to memory, spares the user the question about a dirty tab.
    for (const { right } of this.files) {
      const document = openDocument(right);
      if (document?.isDirty) await document.save();
    }
    const tabs = allTabs().filter((tab) => this.fileAt(proposalOf(tab)));
    await vscode.window.tabGroups.close(tabs, !this.isAnswering);
    for (const { left, right } of this.files) {
      this.memory.delete(left);
      this.memory.delete(right);
    }
  }
}
