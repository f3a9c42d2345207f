import * as vscode from "vscode";
import type { Daemon } from "../daemon/daemon";
import { count, joined, titleOf } from "../format";

/** The indicator that approvals wait behind. */
export function showStatus({ connection, agents, approvals }: Daemon): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);
  item.name = "agentls";

  const show = (text: string, lines: string[], command: string, background?: string): void => {
    item.text = text;
    item.tooltip = lines.join("\n");
    item.command = `agentls.${command}`;
    item.backgroundColor = background ? new vscode.ThemeColor(background) : undefined;
  };
  const refresh = (): void => {
    const { state, message = "" } = connection.link;
    const waiting = approvals.all;
    const running = agents.all.filter(({ status }) => status === "running");
    if (state === "missing" || state === "failed") {
      show("$(error) agentls", [message], "openChat", "statusBarItem.errorBackground");
    } else if (waiting.length) {
      const lines = waiting.map(({ agentName, title }) => joined(agentName, title));
      const text = `$(bell-dot) ${waiting.length} waiting`;
      show(text, lines, "nextApproval", "statusBarItem.warningBackground");
    } else if (running.length) {
      const lines = running.map((agent) => joined(titleOf(agent), agent.step));
      show(`$(loading~spin) ${count(running.length, "agent")}`, lines, "openChat");
    } else {
      show(
        `$(${state === "ready" ? "hubot" : "debug-disconnect"}) agentls`,
        ["Open Chat"],
        "openChat",
      );
    }
  };
  refresh();
  item.show();
  return vscode.Disposable.from(
    item,
    connection.onDidChangeLink(refresh),
    agents.onDidChange(refresh),
    approvals.onDidChange(refresh),
  );
}
