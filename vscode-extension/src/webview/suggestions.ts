// What `/` and `@` offer in the input box.

import type { Attachment } from "../chat/messages";
import type { CommandInfo, McpResource } from "../protocol.gen";

export interface Suggestion {
  label: string;
  detail?: string;
  command?: string;
  file?: Attachment;
  /** What to write after the `@`. That alone attaches a resource. */
  mention?: string;
  /** Takes the place of the input, for the user to add arguments to. */
  text?: string;
}

const COMMANDS: [name: string, command: string, detail: string, needsAgent?: true][] = [
  ["new", "newAgent", "Start a new agent"],
  ["draft", "newDraft", "Start an agent on a private copy"],
  ["open", "openAgent", "Find an earlier agent"],
  ["mode", "chooseMode", "Ask, auto or plan"],
  ["model", "chooseModel", "Choose the model"],
  ["effort", "chooseEffort", "Choose the reasoning effort"],
  ["profile", "chooseProfile", "Choose the profile"],
  ["limits", "setLimits", "Cap money, tokens or time"],
  ["add-dir", "addFolder", "Let it work in another folder too"],
  ["options", "configure", "Instructions, tools and features"],
  ["changes", "showChanges", "Keep or revert what this agent changed", true],
  ["undo", "undo", "Undo the last turn's changes", true],
  ["redo", "redo", "Apply them again", true],
  ["retry", "retry", "Retry or continue the last turn", true],
  ["rewind", "rewind", "Go back in the history", true],
  ["fork", "fork", "Copy into a new agent", true],
  ["compact", "compact", "Summarise the history", true],
  ["export", "export", "Write as Markdown or JSON", true],
  ["rename", "rename", "Name this agent", true],
  ["usage", "usage", "Show tokens and cost"],
  ["talk", "talk", "Talk by voice, or switch the microphone"],
  ["jobs", "jobs", "Open or stop a background job"],
  ["mcp", "mcp", "MCP servers, and signing in"],
  ["grants", "grants", "Manage remembered approvals"],
  ["doctor", "doctor", "Check the set-up"],
];

/** The editor's own commands, then those that the daemon has `listed`. */
export function suggestCommands(
  text: string,
  hasAgent: boolean,
  listed: CommandInfo[],
): Suggestion[] {
  const fromDaemon = listed
    .filter(({ name }) => text && `/${name}`.toLowerCase().startsWith(text.toLowerCase()))
    .filter(({ name }) => !COMMANDS.some(([own]) => own === name.toLowerCase()))
    .map(({ name, argumentHint, description }) => ({
      label: `/${name}`,
      detail: [argumentHint, description].filter(Boolean).join(" "),
      text: `/${name} `,
    }));
  const own = COMMANDS.filter(
    ([name, , , needsAgent]) =>
      text.startsWith("/") &&
      name.startsWith(text.slice(1).toLowerCase()) &&
      (hasAgent || !needsAgent),
  ).map(([name, command, detail]) => ({ label: `/${name}`, detail, command }));
  // A name that is typed in full stands first, so that Enter does not pick a longer one.
  const isTyped = ({ label }: Suggestion): number => Number(label === text);
  return [...own, ...fromDaemon].sort((a, b) => isTyped(b) - isTyped(a));
}

const WITH_TEXT = ["model", "effort", "profile", "mode", "rename"];

/** The command that a whole message is. Any other text that starts with a slash is a prompt. */
export function commandIn(message: string): { command: string; text?: string } | undefined {
  const [, name = "", text] = /^\/(\S+)(?:[ \t]+(.+))?$/.exec(message.trim()) ?? [];
  const found = COMMANDS.find(([known]) => known === name.toLowerCase());
  if (found && text && !WITH_TEXT.includes(found[0])) {
    throw new Error(`/${found[0]} takes nothing after it. Drop the slash to ask the model.`);
  }
  return found && { command: found[1], text };
}

/** What follows each `@` that starts a word. */
export function mentionsIn(text: string): string[] {
  return [...text.matchAll(/(?:^|\s)@(\S+)/g)].flatMap(([, name]) => name ?? []);
}

/** The part of a file's name that follows `@` just before the caret. */
export function mentionAt(text: string, caret: number): string | undefined {
  return /(?:^|\s)@(\S*)$/.exec(text.slice(Math.max(caret - 300, 0), caret))?.[1];
}

export function suggestResource({ name, mention }: McpResource): Suggestion {
  return { label: name, detail: mention, mention };
}

export function suggestFile(file: Attachment): Suggestion {
  const cut = file.label.lastIndexOf("/");
  return {
    label: file.label.slice(cut + 1),
    detail: file.label.slice(0, Math.max(cut, 0)),
    file,
    mention: file.label,
  };
}
