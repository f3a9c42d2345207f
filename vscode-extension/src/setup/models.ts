import * as vscode from "vscode";
import type { Connection } from "../daemon/connection";
import { errorInfo } from "../errors";
import type { Login, ProviderChoice, SavedSetup, SaveSetupParams } from "../protocol.gen";
import { changeSetting, setting } from "../settings";
import { type Commands, confirm, inform, showError, unlinked, warn } from "../ui";
import type { Keys } from "./keys";

const ANOTHER = "Another model…";

async function ask(options: vscode.InputBoxOptions): Promise<string | undefined> {
  // The user may go to a browser to fetch the answer.
  return (await vscode.window.showInputBox({ ignoreFocusOut: true, ...options }))?.trim();
}

async function askLogin(choice: ProviderChoice): Promise<Login | undefined> {
  const login: Login = { provider: choice.provider };
  if (choice.needsUrl) {
    login.url = await ask({
      title: "Base URL",
      placeHolder: "http://localhost:8080/v1",
      validateInput: (text) => (/^\s*https?:\/\/\S+\s*$/i.test(text) ? "" : "Give an http(s) URL."),
    });
    if (!login.url) return;
  }
  if (choice.key === "none") return login;
  const optional = choice.key === "optional";
  login.key = await ask({
    title: "Key",
    prompt: "It is saved for every client, in the system's keyring or a file of your own.",
    placeHolder: optional ? "Leave empty for none, or for the one that is set" : "",
    password: true,
    validateInput: (text) => (optional || text.trim() ? "" : "Give the key."),
  });
  return login.key === undefined ? undefined : login;
}

async function askModel(connection: Connection, login: Login): Promise<string | undefined> {
  const { models, problem } = await working("Asking for its models…", () =>
    connection.call("setup/models", login),
  );
  const picked = models.length
    ? await vscode.window.showQuickPick([...models, ANOTHER], { title: "Model" })
    : ANOTHER;
  return picked === ANOTHER
    ? ask({ title: "Model name", prompt: unlinked(problem ?? "") })
    : picked;
}

async function working<T>(title: string, work: () => Promise<T>): Promise<T> {
  return vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title }, work);
}

async function save(
  connection: Connection,
  wish: SaveSetupParams,
): Promise<SavedSetup | undefined> {
  try {
    return await working("Trying the model…", () => connection.call("setup/save", wish));
  } catch (error) {
    const { kind, message } = errorInfo(error);
    if (kind !== "provider_error") throw error;
    if (!(await confirm("The model did not work.", message, "Save Anyway"))) return;
    return connection.call("setup/save", { ...wish, check: false });
  }
}

async function setUpModel(
  connection: Connection,
  keys: Keys,
  dropChoice: () => Promise<void>,
): Promise<void> {
  const { providers } = await connection.call("setup/providers", {});
  const choice = await vscode.window.showQuickPick(providers, { title: "Model provider" });
  const login = choice && (await askLogin(choice));
  const model = login && (await askModel(connection, login));
  const saved = model && (await save(connection, { ...login, model }));
  if (!saved) return;

  // Whatever was chosen in VS Code alone would outrank the new default.
  await dropChoice().catch(showError);
  const dropped: string[] = [];
  if (setting("model")) {
    dropped.push(setting("model"));
    await changeSetting("model", "");
  }
  if (login.key && choice.keyVariable && choice.keyVariable in (await keys.environment())) {
    dropped.push(choice.keyVariable);
    await keys.set(choice.keyVariable, undefined);
  }
  void inform(saved.summary);
  for (const warning of saved.warnings) {
    if (!dropped.some((name) => warning.includes(name))) void warn(warning);
  }
}

async function setKey(connection: Connection, keys: Keys): Promise<void> {
  const other = "Another variable…";
  const { providers } = await connection.call("setup/providers", {});
  const known = new Set(providers.flatMap((provider) => provider.keyVariable ?? []));
  let variable = await vscode.window.showQuickPick([...known, other], { title: "Which key?" });
  if (variable === other) {
    variable = await ask({
      title: "Variable name",
      prompt: "As a model's api_key_env names it in config.yaml.",
      validateInput: (text) =>
        /^\s*[a-z_]\w*\s*$/i.test(text) ? "" : "Use letters, digits and _.",
    });
  }
  const prompt = "It is kept in VS Code's secret storage, for VS Code alone.";
  const key = variable && (await ask({ title: variable, prompt, password: true }));
  if (variable && key) await keys.set(variable, key);
}

async function removeKey(connection: Connection, keys: Keys): Promise<void> {
  const { saved } = await connection.call("setup/providers", {});
  const own = Object.keys(await keys.environment());
  const stored = [...new Set([...saved, ...own])];
  if (!stored.length) return void inform("No key is stored.");
  const variable = await vscode.window.showQuickPick(stored, { title: "Remove which key?" });
  if (variable && saved.includes(variable)) await connection.call("setup/forget", { variable });
  if (variable && own.includes(variable)) await keys.set(variable, undefined);
}

export function modelCommands(
  connection: Connection,
  keys: Keys,
  dropChoice: () => Promise<void>,
): Commands {
  return {
    setUpModel: () => setUpModel(connection, keys, dropChoice),
    setKey: () => setKey(connection, keys),
    removeKey: () => removeKey(connection, keys),
  };
}
