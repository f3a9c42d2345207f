import { constants } from "node:fs";
import { access, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import * as vscode from "vscode";
import { changeSetting, setting } from "../settings";
import { programFile, PYTHON, SCRIPTS } from "../system";

async function isProgram(path: string): Promise<boolean> {
  try {
    await access(path, constants.X_OK);
    return (await stat(path)).isFile();
  } catch {
    return false;
  }
}

/** Never in a relative folder, where a project could put its own. */
async function findProgram(name: string, ...more: string[]): Promise<string | undefined> {
  const folders = [...(process.env.PATH ?? "").split(delimiter), join(homedir(), ".local/bin")];
  for (const folder of [...folders, ...more].filter(isAbsolute)) {
    const path = join(folder, programFile(name));
    if (await isProgram(path)) return path;
  }
}

/** Runs in the terminal panel, so that progress and errors can be read. */
async function runTask(program: string, ...args: string[]): Promise<void> {
  const execution = new vscode.ProcessExecution(program, args, { cwd: homedir() });
  const definition = { type: "process" };
  const task = new vscode.Task(definition, vscode.TaskScope.Workspace, "Install", "agentls");
  task.execution = execution;
  const exitCode = await new Promise<number | undefined>((resolve, reject) => {
    const listener = vscode.tasks.onDidEndTaskProcess((event) => {
      if (event.execution.task.source !== task.source) return;
      listener.dispose();
      resolve(event.exitCode);
    });
    vscode.tasks.executeTask(task).then(undefined, reject);
  });
  if (exitCode !== 0) throw new Error("The installation failed. The terminal shows why.");
}

/** Where the `agentls` program is, and how to get it. */
export class Installation {
  private readonly venv: string;
  private readonly source: string;
  private installing?: Promise<void>;

  constructor(context: vscode.ExtensionContext) {
    this.venv = join(context.globalStorageUri.fsPath, "venv");
    this.source = context.asAbsolutePath("dist/server");
  }

  async find(): Promise<string | undefined> {
    const chosen = setting("path")
      .trim()
      .replace(/^~(?=[/\\])/, homedir());
    const file = programFile(chosen);
    if (isAbsolute(chosen)) return (await isProgram(file)) ? file : undefined;
    return findProgram(chosen || "agentls", join(this.venv, SCRIPTS));
  }

  whyMissing(): string {
    const chosen = setting("path").trim();
    return chosen
      ? `The setting agentls.path names ${chosen}, which is not a program.`
      : "The agentls server is not installed.";
  }

  install(): Promise<void> {
    return (this.installing ??= this.fillVenv().finally(() => (this.installing = undefined)));
  }

  private async fillVenv(): Promise<void> {
    const uv = await findProgram("uv");
    if (uv) {
      await runTask(uv, "venv", "--clear", "--python", ">=3.11,<3.15", this.venv);
      await runTask(uv, "pip", "install", "--python", this.venv, `${this.source}[voice]`);
    } else {
      const python = await findProgram(PYTHON);
      if (!python) throw new Error("Installing agentls needs uv, or Python 3.11 to 3.14.");
      await runTask(python, "-m", "venv", "--clear", this.venv);
      await runTask(
        join(this.venv, SCRIPTS, programFile("pip")),
        "install",
        `${this.source}[voice]`,
      );
    }
    await changeSetting("path", join(this.venv, SCRIPTS, programFile("agentls")));
  }

  async locate(): Promise<void> {
    const chosen = await vscode.window.showOpenDialog({ title: "The agentls program" });
    if (chosen?.[0]) await changeSetting("path", chosen[0].fsPath);
  }
}
