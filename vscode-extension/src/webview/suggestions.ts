// What `/` and `@` offer in the input box.

import type { Attachment } from "../chat/messages";

export interface Suggestion {
  label: string;
  detail?: string;
  command?: string;
  file?: Attachment;
}

const COMMANDS: [name: string, command: string, detail: string, needsAgent?: true][] = [
  ["new", "newAgent", "Start a new agent"],
  ["draft", "newDraft", "Start an agent on a private copy"],
  ["open", "openAgent", "Find an earlier agent"],
  ["model", "chooseModel", "Choose the model"],
  ["mode", "chooseMode", "Ask, auto or plan"],
  ["effort", "chooseEffort", "Choose the reasoning effort"],
  ["profile", "chooseProfile", "Choose the profile"],
  ["limits", "setLimits", "Cap money, tokens or time"],
  ["add-dir", "addFolder", "Let it work in another folder too"],
  ["options", "configure", "Instructions, tools and features"],
  ["changes", "showChanges", "Show all that this agent changed", true],
  ["undo", "undo", "Undo the last turn's changes", true],
  ["redo", "redo", "Apply them again", true],
  ["retry", "retry", "Retry or continue the last turn", true],
  ["rewind", "rewind", "Go back in the history", true],
  ["fork", "fork", "Copy into a new agent", true],
  ["compact", "compact", "Summarise the history", true],
  ["export", "export", "Write as Markdown or JSON", true],
  ["rename", "rename", "Name this agent", true],
  ["usage", "usage", "Show tokens and cost"],
  ["jobs", "jobs", "Open or stop a background job"],
  ["grants", "grants", "Manage remembered approvals"],
  ["doctor", "doctor", "Check the set-up"],
];

export function suggestCommands(text: string, hasAgent: boolean): Suggestion[] {
  return COMMANDS.filter(
    ([name, , , needsAgent]) =>
      text.startsWith("/") &&
      name.startsWith(text.slice(1).toLowerCase()) &&
      (hasAgent || !needsAgent),
  ).map(([name, command, detail]) => ({ label: `/${name}`, detail, command }));
}

/** The part of a file's name that follows `@` just before the caret. */
export function mentionAt(text: string, caret: number): string | undefined {
  return /(?:^|\s)@(\S*)$/.exec(text.slice(Math.max(caret - 300, 0), caret))?.[1];
}

export function suggestFile(file: Attachment): Suggestion {
  const cut = file.label.lastIndexOf("/");
  return { label: file.label.slice(cut + 1), detail: file.label.slice(0, Math.max(cut, 0)), file };
}
