import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import type { Approvals } from "../daemon/approvals";
import { count } from "../format";
import type { Approval } from "../protocol.gen";
import { type Commands, inBackground } from "../ui";
import type { Block } from "./hunks";
import { MemoryFiles } from "./memoryFiles";
import {
  allTabs,
  BASE_SCHEME,
  type Proposal,
  PROPOSAL_SCHEME,
  proposalOf,
  Review,
  type ReviewedFile,
  type Verdict,
} from "./review";

/** The open reviews, with their lenses and commands. */
export class Reviews implements vscode.CodeLensProvider, vscode.Disposable {
  private readonly open = new Map<string, Review>();
  private readonly memory = new MemoryFiles();
  private readonly lensesChanged = new vscode.EventEmitter<void>();
  private readonly registrations: vscode.Disposable;
  readonly onDidChangeCodeLenses = this.lensesChanged.event;

  constructor(private readonly approvals: Approvals) {
    this.registrations = vscode.Disposable.from(
      vscode.workspace.registerFileSystemProvider(BASE_SCHEME, this.memory, { isReadonly: true }),
      vscode.workspace.registerFileSystemProvider(PROPOSAL_SCHEME, this.memory),
      vscode.languages.registerCodeLensProvider({ scheme: PROPOSAL_SCHEME }, this),
      approvals.onDidChange(() => this.closeAnswered()),
    );
    const restored = allTabs().filter((tab) => proposalOf(tab) && !tab.isDirty);
    inBackground(vscode.window.tabGroups.close(restored, true));
  }

  dispose(): void {
    this.registrations.dispose();
  }

  async show(proposal: Proposal): Promise<void> {
    if (!isDeepStrictEqual(this.open.get(proposal.id)?.proposal.changes, proposal.changes)) {
      await this.close(proposal.id);
      this.open.set(proposal.id, new Review(proposal, this.memory));
    }
    await this.open.get(proposal.id)?.show();
  }

  showApproval({ approvalId, changes = [] }: Approval): Promise<void> {
    return this.show({
      id: approvalId,
      kind: "approval",
      changes,
      answer: (verdict) => this.approvals.respond({ approvalId, ...verdict }),
    });
  }

  /** What was decided so far in the diff editor, which a yes from elsewhere must respect. */
  verdictOn(id: string): Verdict | undefined {
    return this.open.get(id)?.verdict();
  }

  /** Accepts what an open review shows. False if there is none. */
  async accept(id: string): Promise<boolean> {
    const review = this.open.get(id);
    if (review) await this.finish(review, review.verdict());
    return Boolean(review);
  }

  async close(id: string): Promise<void> {
    const review = this.open.get(id);
    this.open.delete(id);
    await review?.close();
  }

  provideCodeLenses({ uri }: vscode.TextDocument): vscode.CodeLens[] {
    const found = this.find(uri);
    if (!found) return [];
    const [{ files }, file] = found;
    const lens = (line: number, title: string, name: string, ...more: unknown[]): vscode.CodeLens =>
      new vscode.CodeLens(new vscode.Range(line, 0, line, 0), {
        title,
        command: `agentls.review.${name}`,
        arguments: [uri, ...more],
      });
    const position = `$(files) File ${files.indexOf(file) + 1} of ${files.length}`;
    return [
      ...(files.length > 1 ? [lens(0, position, "chooseFile")] : []),
      ...file.blocks.flatMap(({ rightStart }) => [
        lens(rightStart, "$(check) Accept", "acceptHunk", rightStart),
        lens(rightStart, "$(close) Refuse", "refuseHunk", rightStart),
      ]),
    ];
  }

  get commands(): Commands {
    const command =
      (action: (review: Review, file: ReviewedFile, line?: unknown) => Promise<void>) =>
      async (uri?: vscode.Uri, line?: unknown): Promise<void> => {
        const found = this.find(
          uri ?? proposalOf(vscode.window.tabGroups.activeTabGroup.activeTab),
        );
        if (found) await action(...found, line);
      };
    return {
      "review.accept": command((review) => this.finish(review, review.verdict())),
      "review.refuse": command((review) => this.finish(review, { decision: "deny" })),
      "review.refuseWithComment": command(async (review) => {
        const reason = await vscode.window.showInputBox({
          title: "Refuse the changes",
          prompt: "What should the agent do instead?",
          ignoreFocusOut: true,
        });
        if (reason !== undefined) await this.finish(review, { decision: "deny", reason });
      }),
      "review.acceptHunk": command((review, file, line) => this.decide(review, file, line, true)),
      "review.refuseHunk": command((review, file, line) => this.decide(review, file, line, false)),
      "review.chooseFile": command(async (review) => {
        const items = review.files.map((file) => ({
          label: file.change.path,
          description: `${count(file.blocks.length, "hunk")} to decide`,
          file,
        }));
        const chosen = await vscode.window.showQuickPick(items);
        if (chosen) await review.show(chosen.file);
      }),
    };
  }

  private async decide(
    review: Review,
    file: ReviewedFile,
    line: unknown,
    accepted: boolean,
  ): Promise<void> {
    const block =
      typeof line === "number"
        ? file.blocks.find(({ rightStart }) => rightStart === line)
        : blockAtCursor(file.blocks);
    if (!block) return;
    if (accepted) file.accept(block);
    else await file.refuse(block);
    this.lensesChanged.fire();

    const next = [file, ...review.files].find((each) => each.blocks.length);
    const unread = review.files.find((each) => !each.isPlain);
    if (next ?? unread) await review.show(next ?? unread);
    else await this.finish(review, review.verdict());
  }

  private async finish(review: Review, verdict: Verdict): Promise<void> {
    await review.proposal.answer(verdict);
    await this.close(review.proposal.id);
  }

  private find(uri: vscode.Uri | undefined): [Review, ReviewedFile] | undefined {
    for (const review of this.open.values()) {
      const file = review.fileAt(uri);
      if (file) return [review, file];
    }
  }

  private closeAnswered(): void {
    for (const [id, { proposal }] of this.open) {
      const isCurrent = isDeepStrictEqual(this.approvals.get(id)?.changes, proposal.changes);
      if (proposal.kind === "approval" && !isCurrent) inBackground(this.close(id));
    }
  }
}

/** The block that holds the cursor, or else the next one. */
function blockAtCursor(blocks: Block[]): Block | undefined {
  const line = vscode.window.activeTextEditor?.selection.active.line ?? 0;
  const ahead = blocks.find((block) => line < block.rightStart + Math.max(block.right.length, 1));
  return ahead ?? blocks.at(-1);
}
