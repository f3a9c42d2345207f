import * as vscode from "vscode";
import { changeSetting, setting } from "../settings";
import { type Commands, inform, showError } from "../ui";
import type { Keys } from "./keys";

interface Provider extends vscode.QuickPickItem {
  prefix: string;
  example?: string;
  keyVariable?: string;
  needsUrl?: true;
}

/** Hides an inherited key from an endpoint that needs none. */
const NO_KEY = "none";

const PROVIDERS: Provider[] = [
  {
    label: "Anthropic",
    prefix: "anthropic",
    example: "claude-sonnet-4-5",
    keyVariable: "ANTHROPIC_API_KEY",
  },
  { label: "OpenAI", prefix: "openai", example: "gpt-5", keyVariable: "OPENAI_API_KEY" },
  { label: "Google", prefix: "google", example: "gemini-2.5-pro", keyVariable: "GOOGLE_API_KEY" },
  { label: "OpenRouter", prefix: "openrouter", keyVariable: "OPENROUTER_API_KEY" },
  { label: "DeepSeek", prefix: "deepseek", keyVariable: "DEEPSEEK_API_KEY" },
  { label: "Ollama", description: "on this machine", prefix: "ollama" },
  {
    label: "Another endpoint",
    description: "that speaks OpenAI's Chat Completions",
    prefix: "openai-chat",
    keyVariable: "OPENAI_API_KEY",
    needsUrl: true,
  },
  { label: "Embedded", description: "a small model that needs no account", prefix: "local" },
];

async function ask(options: vscode.InputBoxOptions): Promise<string | undefined> {
  // The user may go to a browser to fetch the answer.
  return (await vscode.window.showInputBox({ ignoreFocusOut: true, ...options }))?.trim();
}

function askKey(variable: string, placeHolder?: string): Promise<string | undefined> {
  const prompt = "It is kept in VS Code's secret storage.";
  return ask({ title: variable, prompt, placeHolder, password: true });
}

async function setUpModel(keys: Keys, dropChoice: () => Promise<void>): Promise<void> {
  const use = async (model: string): Promise<void> => {
    // A model that was chosen in the chat would outrank the new default.
    await dropChoice().catch(showError);
    await changeSetting("model", model);
  };
  const provider = await vscode.window.showQuickPick(PROVIDERS, { title: "Model provider" });
  if (!provider) return;
  if (provider.prefix === "local") return use("local");

  const { needsUrl, keyVariable } = provider;
  const url =
    needsUrl &&
    (await ask({
      title: "Base URL",
      placeHolder: "http://localhost:8080/v1",
      validateInput: (text) => (/^\s*https?:\/\/\S+\s*$/i.test(text) ? "" : "Give an http(s) URL."),
    }));
  if (needsUrl && !url) return;
  const name = await ask({
    title: "Model name",
    value: provider.example,
    validateInput: (text) => (text.trim() ? "" : "Give the provider's name for the model."),
  });
  if (!name) return;
  // OpenAI and its imitators share their variables, and neither may receive the other's key.
  const env = setting("env");
  const moves = keyVariable === "OPENAI_API_KEY" && url !== env.OPENAI_BASE_URL;
  if (keyVariable) {
    const key = await askKey(keyVariable, moves ? "" : "Leave empty to keep the present key");
    if (key === undefined) return;
    if (key || moves) await keys.set(keyVariable, key || (url && NO_KEY));
  }
  if (moves) await changeSetting("env", { ...env, OPENAI_BASE_URL: url });
  await use(`${provider.prefix}:${name}`);
}

async function setKey(keys: Keys): Promise<void> {
  const other = "Another variable…";
  const known = new Set(PROVIDERS.flatMap((provider) => provider.keyVariable ?? []));
  let variable = await vscode.window.showQuickPick([...known, other], { title: "Which key?" });
  if (variable === other) {
    variable = await ask({
      title: "Variable name",
      prompt: "As a model's api_key_env names it in config.yaml.",
      validateInput: (text) =>
        /^\s*[a-z_]\w*\s*$/i.test(text) ? "" : "Use letters, digits and _.",
    });
  }
  const key = variable && (await askKey(variable));
  if (variable && key) await keys.set(variable, key);
}

async function removeKey(keys: Keys): Promise<void> {
  const stored = Object.keys(await keys.environment());
  if (!stored.length) return void inform("No key is stored.");
  const variable = await vscode.window.showQuickPick(stored, { title: "Remove which key?" });
  if (variable) await keys.set(variable, undefined);
}

export function modelCommands(keys: Keys, dropChoice: () => Promise<void>): Commands {
  return {
    setUpModel: () => setUpModel(keys, dropChoice),
    setKey: () => setKey(keys),
    removeKey: () => removeKey(keys),
  };
}
