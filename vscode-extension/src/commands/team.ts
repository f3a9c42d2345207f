import * as vscode from "vscode";
import type { Target } from "../chat/messages";
import type { TaskStatus } from "../protocol.gen";
import type { AgentCommand } from "./services";

const STATUSES: TaskStatus[] = ["pending", "in_progress", "completed", "cancelled"];

async function ask(title: string): Promise<string | undefined> {
  return (await vscode.window.showInputBox({ title }))?.trim();
}

function reply(approve?: boolean): AgentCommand {
  return async ({ connection }, agentId, { itemId: mailId }) => {
    const text = approve ? "" : await ask("Reply");
    if (mailId && text !== undefined) {
      await connection.call("mail/reply", { agentId, mailId, text, approve });
    }
  };
}

export const teamCommands: Record<string, AgentCommand> = {
  async addTask({ connection }, agentId) {
    const title = await ask("New task");
    if (title) await connection.call("task/create", { agentId, title });
  },

  async setTaskStatus({ connection }, agentId, { itemId: taskId }: Target) {
    const items = STATUSES.map((status) => ({ label: status.replace("_", " "), status }));
    const status = (await vscode.window.showQuickPick(items, { title: "Task status" }))?.status;
    if (taskId && status) await connection.call("task/update", { agentId, taskId, status });
  },

  async addTeammate({ connection, agents, projects }, agentId) {
    const project = projects.get(agents.get(agentId)?.workspace);
    const profiles = project?.configuration.profiles.map(({ name }) => name) ?? [];
    const profile = await vscode.window.showQuickPick(profiles, { title: "Teammate's profile" });
    const name = profile && (await ask("Teammate's name"));
    if (!profile || !name) return;
    const prompt = await ask("First message, or nothing to let it claim tasks from the board");
    if (prompt === undefined) return;
    const params = { agentId, name, profile, prompt: prompt || null, autoClaim: !prompt };
    await connection.call("team/spawn", params);
  },

  async sendMail({ connection, agents }, agentId) {
    const leadId = agents.lineage(agentId).at(-1);
    const members = agents.all.filter(({ parentId }) => parentId === leadId);
    const items = [
      { label: "Everyone", to: "*" },
      { label: "The lead", to: "lead" },
      ...members.map(({ name }) => ({ label: name, to: name })),
    ];
    const to = (await vscode.window.showQuickPick(items, { title: "Mail to" }))?.to;
    const text = to && (await ask("Message"));
    if (to && text) await connection.call("mail/send", { agentId, to, text });
  },

  replyToMail: reply(),
  approveMail: reply(true),
  refuseMail: reply(false),
};
