import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import type { Approvals } from "../daemon/approvals";
import { count } from "../format";
import type { Approval, Decision } from "../protocol.gen";
import { type Commands, inBackground } from "../ui";
import type { Block } from "./hunks";
import { KeptReviews } from "./keptReviews";
import { lensesOf } from "./lenses";
import { MemoryFiles } from "./memoryFiles";
import { activeProposal, allTabs, type Proposal, proposalOf, Review, type Verdict } from "./review";
import { BASE_SCHEME, PROPOSAL_SCHEME, type ReviewedFile } from "./reviewedFile";

type AnswerDraft = (proposal: Proposal, verdict: Verdict) => Promise<void>;
type Decide = (file: ReviewedFile, block: Block, review: Review) => void | Promise<void>;

/** The unanswered reviews, with their lenses and commands. One outlasts its tabs. */
export class Reviews implements vscode.CodeLensProvider, vscode.Disposable {
  private readonly open = new Map<string, Review>();
  private readonly memory = new MemoryFiles();
  private readonly kept: KeptReviews;
  private readonly lensesChanged = new vscode.EventEmitter<void>();
  private readonly registrations: vscode.Disposable;
  readonly onDidChangeCodeLenses = this.lensesChanged.event;

  constructor(
    storage: vscode.Uri,
    private readonly approvals: Approvals,
    private readonly answerDraft: AnswerDraft,
  ) {
    const { workspaceFile, workspaceFolders } = vscode.workspace;
    this.kept = new KeptReviews(
      storage.fsPath,
      String(workspaceFile ?? workspaceFolders?.[0]?.uri),
    );
    for (const progress of this.kept.load()) {
      this.open.set(progress.proposal.id, new Review(progress, this.memory));
    }
    this.registrations = vscode.Disposable.from(
      vscode.workspace.registerFileSystemProvider(BASE_SCHEME, this.memory, { isReadonly: true }),
      vscode.workspace.registerFileSystemProvider(PROPOSAL_SCHEME, this.memory),
      vscode.languages.registerCodeLensProvider({ scheme: PROPOSAL_SCHEME }, this),
      vscode.workspace.onDidChangeTextDocument((change) => this.noteTyping(change)),
      approvals.onDidChange(() => this.closeAnswered()),
    );
    const dead = allTabs().filter((tab) => proposalOf(tab) && !this.find(proposalOf(tab)));
    inBackground(vscode.window.tabGroups.close(dead, true));
  }

  dispose(): void {
    this.registrations.dispose();
  }

  async show(proposal: Proposal): Promise<void> {
    let review = this.open.get(proposal.id);
    if (!review || !isDeepStrictEqual(review.proposal, proposal)) {
      const earlier = review?.proposal.kind === proposal.kind ? review.progress : undefined;
      await this.close(proposal.id);
      // What was decided about a file holds for as long as its change is the same.
      const sides = proposal.changes.map(({ path, oldText, newText, note }) => {
        const index = earlier?.proposal.changes.findIndex((old) =>
          isDeepStrictEqual(
            [old.path, old.oldText, old.newText, old.note],
            [path, oldText, newText, note],
          ),
        );
        const kept = earlier?.sides[index ?? -1];
        return kept && { ...kept, key: `${kept.key}.` };
      });
      review = new Review({ proposal, sides, comments: earlier?.comments ?? [] }, this.memory);
      this.open.set(proposal.id, review);
      this.kept.keep(review.progress);
    }
    await review.show();
  }

  showApproval({ approvalId, changes = [] }: Approval): Promise<void> {
    return this.show({ id: approvalId, kind: "approval", changes });
  }

  kindOf(id: string): Proposal["kind"] | undefined {
    return this.open.get(id)?.proposal.kind;
  }

  /** An answer from elsewhere must respect what was decided in the diff editor. */
  verdictOn(id: string, decision: Decision, reason?: string): Verdict | undefined {
    // A bare no is a no to all. One with a comment is about what has not been accepted.
    if (decision === "deny" && !reason) return undefined;
    return this.open.get(id)?.verdict(decision, reason);
  }

  /** Accepts what a draft's review shows. False if there is none. */
  async acceptDraft(id: string): Promise<boolean> {
    const review = this.open.get(id);
    // Nobody means "overwrite my lines" by "merge".
    if (review?.proposal.kind === "conflict") await review.show();
    else if (review) await this.finish(review, review.verdict("allow"));
    return Boolean(review);
  }

  async close(id: string): Promise<void> {
    const review = this.open.get(id);
    this.open.delete(id);
    this.kept.drop(id);
    await review?.close();
  }

  provideCodeLenses({ uri }: vscode.TextDocument): vscode.CodeLens[] {
    const found = this.find(uri);
    return found ? lensesOf(...found) : [];
  }

  get commands(): Commands {
    const command =
      (action: (review: Review, file: ReviewedFile, line?: unknown) => Promise<void>) =>
      async (uri?: vscode.Uri, line?: unknown): Promise<void> => {
        const found = this.find(uri ?? activeProposal());
        if (found) await action(...found, line);
      };
    const onHunk = (decide: Decide): Commands[string] =>
      command((review, file, line) => this.decide(review, file, line, decide));
    return {
      "review.accept": command((review) => this.finish(review, review.verdict("allow"))),
      "review.refuse": command((review) => this.finish(review, { decision: "deny" })),
      "review.refuseWithComment": command(async (review) => {
        const reason = await askForComment("Refuse the changes");
        if (reason === undefined) return;
        const isConflict = review.proposal.kind === "conflict";
        await this.finish(
          review,
          isConflict ? { decision: "deny", reason } : review.verdict("deny", reason),
        );
      }),
      "review.handOver": command((review) => this.finish(review, { decision: "deny", reason: "" })),
      "review.acceptHunk": onHunk((file, block) => file.accept(block)),
      "review.refuseHunk": onHunk((file, block) => file.refuse(block)),
      "review.keepBoth": onHunk((file, block) => file.keepBoth(block)),
      "review.commentOnHunk": onHunk(async (file, block, { comments }) => {
        const comment = await askForComment("Refuse this hunk");
        if (comment === undefined) return;
        await file.refuse(block);
        if (comment.trim()) comments.push(`${file.change.path}:${block.leftStart + 1}: ${comment}`);
      }),
      "review.chooseFile": command(async (review) => {
        const items = review.files.map((file) => ({
          label: file.change.path,
          description: `${count(file.blocks.length, "hunk")} to decide`,
          detail: file.change.note,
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
    decide: Decide,
  ): Promise<void> {
    const block =
      typeof line === "number"
        ? file.blocks.find(({ rightStart }) => rightStart === line)
        : blockAtCursor(file.blocks);
    if (!block) return;
    await decide(file, block, review);
    if (this.open.get(review.proposal.id) !== review) return;
    this.kept.keep(review.progress);
    this.lensesChanged.fire();

    const next = [file, ...review.files].find((each) => each.blocks.length);
    if (next) await review.show(next);
    else await this.finish(review, review.verdict("allow"));
  }

  private async finish(review: Review, verdict: Verdict): Promise<void> {
    const { proposal } = review;
    review.isAnswering = Boolean(review.fileAt(activeProposal()));
    if (proposal.kind !== "approval") await this.answerDraft(proposal, verdict);
    else await this.approvals.respond({ approvalId: proposal.id, ...verdict });
    // The answer may have led on to another review of the same draft.
    if (this.open.get(proposal.id) === review) await this.close(proposal.id);
    const next = this.approvals.all.find(
      ({ approvalId, changes }) => approvalId !== proposal.id && changes?.length,
    );
    if (next && review.isAnswering && proposal.kind === "approval") await this.showApproval(next);
  }

  /** So that closing the tab loses nothing, whatever the user says to saving it. */
  private noteTyping({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    const [review] = (contentChanges.length && this.find(document.uri)) || [];
    if (!review) return;
    this.memory.follow(document.uri, document.getText());
    this.kept.keep(review.progress);
  }

  private find(uri: vscode.Uri | undefined): [Review, ReviewedFile] | undefined {
    if (uri?.scheme !== PROPOSAL_SCHEME) return undefined;
    for (const review of this.open.values()) {
      const file = review.fileAt(uri);
      if (file) return [review, file];
    }
  }

  private closeAnswered(): void {
    if (!this.approvals.isLoaded) return;
    for (const [id, { proposal }] of this.open) {
      const isCurrent = isDeepStrictEqual(this.approvals.get(id)?.changes, proposal.changes);
      if (proposal.kind === "approval" && !isCurrent) inBackground(this.close(id));
    }
  }
}

function askForComment(title: string): Thenable<string | undefined> {
  const prompt = "What should the agent do instead? The hunks that you accepted still land.";
  return vscode.window.showInputBox({ title, prompt, ignoreFocusOut: true });
}

/** The block that holds the cursor, or else the next one. */
function blockAtCursor(blocks: Block[]): Block | undefined {
  const line = vscode.window.activeTextEditor?.selection.active.line ?? 0;
  const ahead = blocks.find((block) => line < block.rightStart + Math.max(block.right.length, 1));
  return ahead ?? blocks.at(-1);
}
