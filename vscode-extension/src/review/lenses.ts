import * as vscode from "vscode";
import type { Review } from "./review";
import type { ReviewedFile } from "./reviewedFile";

const ON_A_HUNK = {
  acceptHunk: "$(check) Accept",
  refuseHunk: "$(close) Refuse",
  commentOnHunk: "$(comment) Comment…",
};
const ON_A_CONFLICT = {
  acceptHunk: "$(check) Take the Draft's",
  refuseHunk: "$(close) Keep Mine",
  keepBoth: "$(combine) Keep Both",
};

export function lensesOf({ files, proposal }: Review, file: ReviewedFile): vscode.CodeLens[] {
  const lens = (line: number, title: string, name?: string): vscode.CodeLens =>
    new vscode.CodeLens(new vscode.Range(line, 0, line, 0), {
      title,
      command: name ? `agentls.review.${name}` : "",
      arguments: [file.right, line],
    });
  const { note, opaque, kind } = file.change;
  const isConflict = proposal.kind === "conflict";
  const actions = Object.entries(isConflict ? ON_A_CONFLICT : ON_A_HUNK).filter(
    ([name]) => name !== "keepBoth" || (!opaque && kind === "edit"),
  );
  const position = `$(files) File ${files.indexOf(file) + 1} of ${files.length}`;
  return [
    ...(files.length > 1 ? [lens(0, position, "chooseFile")] : []),
    ...(note && !opaque ? [lens(0, `$(info) ${note}`)] : []),
    ...file.blocks.flatMap(({ rightStart }) =>
      actions.map(([name, title]) => lens(rightStart, title, name)),
    ),
    ...(isConflict ? [lens(0, "$(hubot) Ask Agent", "handOver")] : []),
  ];
}
