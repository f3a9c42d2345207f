import * as vscode from "vscode";
import type { Daemon } from "../daemon/daemon";
import { count } from "../format";
import { inBackground, inform, showError } from "../ui";

const ADOPT = "Bring Them Here";

/** After a folder was renamed, offers once to bring its agents along. */
export function offerLeftBehind({ connection, agents }: Daemon): vscode.Disposable {
  const offered = new Set<string>();

  async function offer({ uri }: vscode.WorkspaceFolder): Promise<void> {
    const workspace = uri.toString();
    const { leftBehind = [] } = await connection.call("agent/list", { workspace, limit: 1 });
    for (const { workspace: source, agents: number, sameFolder } of leftBehind) {
      if (!sameFolder || offered.has(source)) continue;
      offered.add(source);
      const text = `This folder seems to have been ${vscode.Uri.parse(source).fsPath}, where it had ${count(number, "agent")}.`;
      if (!(await inform(text, ADOPT))) continue;
      await connection.call("workspace/adopt", { workspace, source }).catch(showError);
      await agents.reload();
    }
  }

  return connection.onReady(() => {
    for (const folder of vscode.workspace.workspaceFolders ?? []) inBackground(offer(folder));
  });
}
