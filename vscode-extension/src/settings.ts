import * as vscode from "vscode";

interface Settings {
  path: string;
  args: string[];
  env: Record<string, string | undefined>;
  model: string;
  profile: string;
  runTriggers: boolean;
  shareDiagnostics: boolean;
  attachSelection: boolean;
  whileBusy: "steer" | "followUp";
}

export function setting<K extends keyof Settings>(name: K): Settings[K] {
  return vscode.workspace.getConfiguration("agentls").get(name) as Settings[K];
}

export async function changeSetting<K extends keyof Settings>(
  name: K,
  value: Settings[K],
): Promise<void> {
  await vscode.workspace.getConfiguration("agentls").update(name, value, true);
}

export function onSettingsChange(
  names: (keyof Settings)[],
  listener: () => void,
): vscode.Disposable {
  return vscode.workspace.onDidChangeConfiguration((event) => {
    if (names.some((name) => event.affectsConfiguration(`agentls.${name}`))) listener();
  });
}
