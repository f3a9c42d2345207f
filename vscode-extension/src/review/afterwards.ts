// Review after the fact: an agent's net change as one diff of many files, with keep and revert.

import * as vscode from "vscode";
import type { Connection } from "../daemon/connection";
import { openPictures } from "../editor/pictures";
import type { FileChange, NetChange, VerdictParams } from "../protocol.gen";
import { batched, inBackground, inform, setContext } from "../ui";

const SCHEME = "agentls-changes";
const TITLES = { agent: "Changes to review", turn: "The turn's changes" };
const TOO_LARGE = "This file is too large to show here.";
export const REFRESHING_EVENTS = ["turn.ended", "files.reverted", "changes.reviewed"];

interface Shown {
  agentId: string;
  /** One turn's change is only to look at. */
  turnId?: string;
  change: NetChange;
}

function sideOf({ uri }: FileChange, side: string, { agentId, turnId }: Shown): vscode.Uri {
  return vscode.Uri.parse(uri).with({ scheme: SCHEME, query: `${side}-${turnId ?? agentId}` });
}

function textsOf({ opaque, note, hunks, oldText, newText }: FileChange): [string, string] {
  if (opaque || !hunks.length) return ["", `${note ?? TOO_LARGE}\n`];
  return [oldText ?? "", newText ?? ""];
}

function listOf({ changes }: NetChange): string {
  return changes.map(({ uri }) => uri).join();
}

function ownTabs(): vscode.Tab[] {
  // The API has no type for the input of such a tab, whose label ends in its number of files.
  return vscode.window.tabGroups.all
    .flatMap(({ tabs }) => tabs)
    .filter(({ label }) => Object.values(TITLES).some((title) => label.startsWith(title)));
}

export class Afterwards implements vscode.TextDocumentContentProvider, vscode.CodeLensProvider {
  private shown?: Shown;
  /** The files that the tab was opened with. */
  private listed = "";
  private drawing: Promise<unknown> = Promise.resolve();
  private readonly texts = new Map<string, string>();
  private readonly textChanged = new vscode.EventEmitter<vscode.Uri>();
  private readonly lensesChanged = new vscode.EventEmitter<void>();
  readonly onDidChange = this.textChanged.event;
  readonly onDidChangeCodeLenses = this.lensesChanged.event;

  constructor(private readonly connection: Connection) {}

  register(): vscode.Disposable {
    const refreshSoon = batched(300, () => inBackground(this.refresh()));
    inBackground(vscode.window.tabGroups.close(ownTabs(), true));
    return vscode.Disposable.from(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      vscode.languages.registerCodeLensProvider({ scheme: SCHEME }, this),
      vscode.workspace.onDidSaveTextDocument(refreshSoon),
      vscode.window.tabGroups.onDidChangeTabs(() => {
        const label = vscode.window.tabGroups.activeTabGroup.activeTab?.label ?? "";
        setContext("isReviewing", label.startsWith(TITLES.agent));
        refreshSoon();
      }),
      this.connection.on("agent/event", ({ type }) => {
        if (REFRESHING_EVENTS.includes(type)) refreshSoon();
      }),
    );
  }

  /** All that the open review shows. */
  get everything(): VerdictParams | undefined {
    if (!this.shown || this.shown.turnId || !ownTabs().length) return undefined;
    return { agentId: this.shown.agentId, revision: this.shown.change.revision };
  }

  show(agentId: string, turnId?: string): Promise<void> {
    return this.inOrder(async () => {
      const change = await this.connection.call("agent/diff", { agentId, turnId });
      if (change.changes.length) await this.draw({ agentId, turnId, change }, true);
      else void inform(turnId ? "The turn changed no file." : "No changes wait for review.");
      await openPictures(change.changes);
    });
  }

  refresh(): Promise<void> {
    return this.inOrder(async () => {
      const { everything } = this;
      if (!everything) return;
      const { agentId } = everything;
      const change = await this.connection.call("agent/diff", { agentId });
      // The list of a tab is fixed, and to open another would take the user from their work.
      const isInFront = ownTabs().some((tab) => tab.isActive && tab.group.isActive);
      const isOutdated = listOf(change) !== this.listed;
      await this.draw({ agentId, change }, isOutdated && (isInFront || !change.changes.length));
    });
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.toString()) ?? "";
  }

  provideCodeLenses({ uri, lineCount }: vscode.TextDocument): vscode.CodeLens[] {
    const { shown, everything } = this;
    if (!shown || !everything) return [];
    const file = shown.change.changes.find(
      (each) => sideOf(each, "new", shown).toString() === uri.toString(),
    );
    if (!file) return [];
    const lens = (start: number, title: string, command: string, choice: object) => {
      const line = Math.min(start, lineCount) - 1;
      return new vscode.CodeLens(new vscode.Range(line, 0, line, 0), {
        title,
        command: command && `agentls.${command}`,
        arguments: [{ ...everything, ...choice }],
      });
    };
    const pair = (start: number, what: string, choice: object) => [
      lens(start, `$(check) Keep${what}`, "keepChanges", choice),
      lens(start, `$(discard) Revert${what}`, "revertChanges", choice),
    ];
    // Lines far from a hunk are folded away, so the file's own lenses stand at its first one.
    const first = file.hunks[0]?.newStart ?? 1;
    const hunks = file.hunks.length > 1 ? file.hunks : [];
    const note = !file.opaque && (file.kind === "delete" ? "The file is deleted" : file.note);
    return [
      ...hunks.flatMap(({ id, newStart }) => pair(newStart, "", { hunks: [id] })),
      ...pair(first, " File", { paths: [file.path] }),
      ...(file.kind === "delete"
        ? []
        : [lens(first, "Open", "openChanged", { uri: file.uri, line: first })]),
      ...(note ? [lens(first, `$(info) ${note}`, "", {})] : []),
    ];
  }

  private inOrder(work: () => Promise<void>): Promise<void> {
    const done = this.drawing.then(work);
    this.drawing = done.catch(() => {});
    return done;
  }

  private async draw(shown: Shown, reopen: boolean): Promise<void> {
    const { changes } = shown.change;
    const earlier = new Map(this.texts);
    this.shown = shown;
    this.texts.clear();
    const files = changes.map((change) => {
      const sides = [sideOf(change, "old", shown), sideOf(change, "new", shown)];
      const texts = textsOf(change);
      sides.forEach((uri, index) => this.texts.set(uri.toString(), texts[index] ?? ""));
      return [
        vscode.Uri.parse(change.uri),
        change.kind === "create" ? undefined : sides[0],
        sides[1],
      ];
    });
    for (const uri of new Set([...earlier.keys(), ...this.texts.keys()])) {
      if (earlier.get(uri) !== this.texts.get(uri)) this.textChanged.fire(vscode.Uri.parse(uri));
    }
    this.lensesChanged.fire();
    if (!reopen) return;
    this.listed = listOf(shown.change);
    await vscode.window.tabGroups.close(ownTabs(), true);
    const title = TITLES[shown.turnId ? "turn" : "agent"];
    if (!files.length) return;
    await vscode.commands.executeCommand("vscode.changes", title, files);
    // As a preview, it would give way to the first file that the user opens from it.
    await vscode.commands.executeCommand("workbench.action.keepEditor");
  }
}
