// Telling of the files that an undo or a merge left alone.

import type { FileProblem } from "../protocol.gen";
import { log, warn } from "../ui";

const NAMED_PROBLEMS = 3;

/** The first few, for a notification. The log gets them all. */
export function listProblems(heading: string, problems: FileProblem[]): string {
  const lines = problems.map(({ path, reason }) => `${path} (${reason})`);
  log.warn([heading, ...lines].join("\n"));
  const unnamed = lines.length - NAMED_PROBLEMS;
  const more = unnamed > 0 ? `, and ${unnamed} more` : "";
  return `${heading} ${lines.slice(0, NAMED_PROBLEMS).join(", ")}${more}`;
}

export function reportProblems(heading: string, problems: FileProblem[]): void {
  if (!problems.length) return;
  void warn(listProblems(heading, problems), "Show Log").then((chosen) => chosen && log.show());
}
