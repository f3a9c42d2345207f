// Trust, new profiles and the doctor.

import * as vscode from "vscode";
import type { Daemon } from "../daemon/daemon";
import { type Project, wantsTrust } from "../daemon/projects";
import { pickFolder } from "../editor/places";
import { type Commands, confirm, inform, run } from "../ui";

const PROFILE = `description: What this agent is for.
policy: read_only
instructions: |
  How it should work.
# triggers:
#   - {files: ["src/**"], prompt: Review these changes.}
`;
const CHECK_ICONS = { ok: "$(pass)", warning: "$(warning)", problem: "$(error)" };

/** Mentions each state of a project's files once. */
export function offerTrust({ projects }: Daemon): vscode.Disposable {
  const offered = new Set<string>();
  return projects.onDidChange(() => {
    for (const { folder, trust } of projects.all.filter(wantsTrust)) {
      const key = `${trust.workspace} ${trust.digest}`;
      if (offered.has(key)) continue;
      offered.add(key);
      const text = `The agentls configuration in ${folder.name} waits for your trust.`;
      void inform(text, "Review").then((chosen) => chosen && run("trustProject", folder));
    }
  });
}

async function decideTrust(daemon: Daemon, project: Project): Promise<void> {
  const { folder, trust } = project;
  if (trust.state === "no_config") return void inform(`${folder.name} has no configuration.`);
  const trusted = wantsTrust(project);
  const agreed = trusted
    ? await confirm(
        `Trust the agentls configuration in ${folder.name}?`,
        trust.asks.map((ask) => `• ${ask}`).join("\n"),
        "Trust",
      )
    : await confirm(
        `Withdraw trust from ${folder.name}?`,
        "Its profiles, hooks and triggers stop taking effect.",
        "Withdraw",
      );
  if (!agreed) return;
  const workspace = folder.uri.toString();
  await daemon.connection.call("trust/set", { workspace, trusted, digest: trust.digest });
  await daemon.projects.reload();
}

async function trustProject(daemon: Daemon, given?: vscode.WorkspaceFolder): Promise<void> {
  await daemon.projects.reload();
  const folder = given ?? daemon.projects.all.find(wantsTrust)?.folder ?? (await pickFolder());
  const project = daemon.projects.get(folder?.uri.toString());
  if (project) await decideTrust(daemon, project);
}

async function newProfile({ projects }: Daemon): Promise<void> {
  const folder = await pickFolder();
  if (!folder) return;
  const name = await vscode.window.showInputBox({
    title: "Profile name",
    validateInput: (text) => (/^\s*[\w-]+\s*$/.test(text) ? "" : "Use letters, digits, _ and -."),
  });
  if (!name) return;
  const top = projects.get(folder.uri.toString())?.trust.workspace;
  const base = top ? vscode.Uri.parse(top) : folder.uri;
  const uri = vscode.Uri.joinPath(base, ".agentls", "agents", `${name.trim()}.yaml`);
  const edit = new vscode.WorkspaceEdit();
  edit.createFile(uri, { ignoreIfExists: true, contents: Buffer.from(PROFILE) });
  await vscode.workspace.applyEdit(edit);
  await vscode.window.showTextDocument(uri);
  await projects.reload();
}

async function doctor({ connection }: Daemon): Promise<void> {
  const items = connection.call("daemon/doctor", {}).then(({ checks }) =>
    checks.map((check) => ({
      label: `${CHECK_ICONS[check.status]} ${check.name}`,
      description: check.detail,
      detail: check.fix,
    })),
  );
  const chosen = await vscode.window.showQuickPick(items, { title: "agentls set-up" });
  if (chosen) void inform(`${chosen.description} ${chosen.detail ?? ""}`);
}

export function projectCommands(daemon: Daemon): Commands {
  return {
    trustProject: (folder?: vscode.WorkspaceFolder) => trustProject(daemon, folder),
    newProfile: () => newProfile(daemon),
    doctor: () => doctor(daemon),
  };
}
