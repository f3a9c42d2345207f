// The daemon counts code points from 1, and VS Code counts UTF-16 units from 0.

import * as vscode from "vscode";
import type { Place } from "../protocol.gen";

export function columnOf(position: vscode.Position, document?: vscode.TextDocument): number {
  if (!document) return position.character + 1;
  const before = new vscode.Range(position.with({ character: 0 }), position);
  return [...document.getText(before)].length + 1;
}

export function positionOf(place: Place, document: vscode.TextDocument): vscode.Position {
  const line = Math.min(place.line, document.lineCount) - 1;
  const before = [...document.lineAt(line).text].slice(0, place.column - 1);
  return new vscode.Position(line, before.join("").length);
}
