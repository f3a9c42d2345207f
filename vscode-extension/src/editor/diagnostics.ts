import * as vscode from "vscode";
import type { Connection } from "../daemon/connection";
import type { EditorDiagnostic, Severity } from "../protocol.gen";
import { setting } from "../settings";
import { batched } from "../ui";
import { openDocument } from "./places";
import { columnOf } from "./positions";

const MAX_PER_FILE = 1000;
const SEVERITIES: Severity[] = ["error", "warning", "information", "hint"];

export function convertDiagnostics(
  uri: vscode.Uri,
  diagnostics: readonly vscode.Diagnostic[],
): EditorDiagnostic[] {
  const document = openDocument(uri);
  return diagnostics
    .toSorted((a, b) => a.severity - b.severity)
    .slice(0, MAX_PER_FILE)
    .map(({ range, severity, message, source }) => ({
      line: range.start.line + 1,
      column: columnOf(range.start, document),
      severity: SEVERITIES[severity],
      message,
      source,
    }));
}

/** Tells the daemon what the other extensions report. */
export function forwardDiagnostics(connection: Connection): vscode.Disposable {
  const changed = new Map<string, vscode.Uri>();
  const flush = batched(100, () => {
    for (const [key, uri] of changed) {
      const own = connection.ownDiagnostics(uri);
      const others = vscode.languages.getDiagnostics(uri).filter((each) => !own.includes(each));
      const diagnostics = convertDiagnostics(uri, others);
      connection.notify("editor/diagnostics", { uri: key, diagnostics });
    }
    changed.clear();
  });
  const note = (uris: readonly vscode.Uri[]): void => {
    if (!setting("shareDiagnostics")) return;
    for (const uri of uris) {
      if (uri.scheme === "file" && vscode.workspace.getWorkspaceFolder(uri)) {
        changed.set(uri.toString(), uri);
      }
    }
    flush();
  };
  return vscode.Disposable.from(
    vscode.languages.onDidChangeDiagnostics((event) => note(event.uris)),
    connection.onReady(() => note(vscode.languages.getDiagnostics().map(([uri]) => uri))),
  );
}
