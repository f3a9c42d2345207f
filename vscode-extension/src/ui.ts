// Notifications, commands and the log.

import * as vscode from "vscode";
import { errorInfo, remedyFor } from "./errors";

export const log = vscode.window.createOutputChannel("agentls", { log: true });

/** Notifications turn `[text](command:…)` into a link that runs the command. */
export function unlinked(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

export function inform<T extends string>(text: string, ...actions: T[]): Thenable<T | undefined> {
  return vscode.window.showInformationMessage(unlinked(text), ...actions);
}

export function warn<T extends string>(text: string, ...actions: T[]): Thenable<T | undefined> {
  return vscode.window.showWarningMessage(unlinked(text), ...actions);
}

export async function confirm(question: string, detail: string, action: string): Promise<boolean> {
  const options = { modal: true, detail };
  return (await vscode.window.showWarningMessage(unlinked(question), options, action)) === action;
}

export function showError(error: unknown): void {
  const info = errorInfo(error);
  const remedy = remedyFor(info);
  log.error(info.message);
  void vscode.window
    .showErrorMessage(unlinked(info.message), ...(remedy ? [remedy.label] : []))
    .then((chosen) => chosen && remedy && run(remedy.command));
}

/** For work that nobody asked for, and whose failure should not interrupt them. */
export function inBackground(work: PromiseLike<unknown>): void {
  work.then(undefined, (error) => log.warn(errorInfo(error).message));
}

export function run(command: string, ...args: unknown[]): Thenable<unknown> {
  return vscode.commands.executeCommand(`agentls.${command}`, ...args);
}

export function setContext(name: string, value: boolean): void {
  void vscode.commands.executeCommand("setContext", `agentls.${name}`, value);
}

export type Commands = Record<string, (...args: never[]) => unknown>;

export function registerCommands(commands: Commands): vscode.Disposable[] {
  return Object.entries(commands).map(([name, handler]) =>
    vscode.commands.registerCommand(`agentls.${name}`, async (...args: never[]) => {
      try {
        await handler(...args);
      } catch (error) {
        showError(error);
      }
    }),
  );
}

/** Runs `action` once, `delay` ms after the first of any number of calls. */
export function batched(delay: number, action: () => void): () => void {
  let timer: NodeJS.Timeout | undefined;
  return () => {
    timer ??= setTimeout(() => {
      timer = undefined;
      action();
    }, delay);
  };
}

/** A list that is searched anew as the user types. */
export function pickFromSearch<T extends vscode.QuickPickItem>(
  placeholder: string,
  search: (query: string) => Promise<T[]>,
): Promise<T | undefined> {
  const picker = vscode.window.createQuickPick<T>();
  picker.placeholder = placeholder;
  const refresh = async (): Promise<void> => {
    const query = picker.value;
    picker.busy = true;
    const items = await search(query.trim());
    if (query !== picker.value) return;
    picker.items = items.map((item) => ({ ...item, alwaysShow: true }));
    picker.busy = false;
  };
  picker.onDidChangeValue(batched(100, () => void refresh().catch(showError)));
  picker.show();
  refresh().catch(showError);
  return new Promise<T | undefined>((resolve) => {
    picker.onDidAccept(() => resolve(picker.selectedItems[0]));
    picker.onDidHide(() => resolve(undefined));
  }).finally(() => picker.dispose());
}

/** The item that was typed after a slash command, or else the one that the user picks. */
export async function typedOrPicked<T extends vscode.QuickPickItem>(
  items: T[],
  title: string,
  typed?: string,
): Promise<T | undefined> {
  if (!typed) return vscode.window.showQuickPick(items, { title });
  const found = items.find(({ label }) => label.toLowerCase() === typed.toLowerCase());
  if (!found) throw new Error(`${title} is one of: ${items.map(({ label }) => label).join(", ")}.`);
  return found;
}
