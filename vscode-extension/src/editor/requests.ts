// What the daemon asks of the editor.

import * as vscode from "vscode";
import type { Connection } from "../daemon/connection";
import type { Place, Places, SaveParams, SaveResult } from "../protocol.gen";
import { openDocument } from "./places";
import { columnOf, positionOf } from "./positions";

const MAX_PLACES = 1000;
const SAVE_ACTIONS = [
  "editor.formatOnSave",
  "files.trimTrailingWhitespace",
  "files.trimFinalNewlines",
];

async function navigate(provider: string, place: Place): Promise<Places> {
  const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(place.uri));
  const found = await vscode.commands.executeCommand<(vscode.Location | vscode.LocationLink)[]>(
    provider,
    document.uri,
    positionOf(place, document),
  );
  const places = found.slice(0, MAX_PLACES).map((each) => {
    const [uri, { start }] =
      "uri" in each
        ? [each.uri, each.range]
        : [each.targetUri, each.targetSelectionRange ?? each.targetRange];
    const column = columnOf(start, openDocument(uri));
    return { uri: uri.toString(), line: start.line + 1, column };
  });
  return { places };
}

function savingRewrites(document: vscode.TextDocument): boolean {
  const settings = vscode.workspace.getConfiguration(undefined, document);
  const codeActions = Object.values(settings.get<object>("editor.codeActionsOnSave") ?? {});
  return (
    SAVE_ACTIONS.some((name) => settings.get(name)) ||
    codeActions.some((when) => when && when !== "never") ||
    (settings.get("files.insertFinalNewline") === true && !document.getText().endsWith("\n"))
  );
}

/** VS Code can skip its save actions only for the active tab. Others then stay unsaved. */
async function save({ uri, version }: SaveParams): Promise<SaveResult> {
  const document = openDocument(vscode.Uri.parse(uri));
  if (document?.version !== version) return { saved: false };
  const tab = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  if (!savingRewrites(document)) {
    await document.save();
  } else if (tab instanceof vscode.TabInputText && openDocument(tab.uri) === document) {
    await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
  }
  return { saved: !document.isDirty };
}

export function answerRequests(connection: Connection): void {
  connection.answer("editor/save", save);
  connection.answer("editor/definition", (at) => navigate("vscode.executeDefinitionProvider", at));
  connection.answer("editor/references", (at) => navigate("vscode.executeReferenceProvider", at));
}
