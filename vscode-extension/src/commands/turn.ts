// Steering, stopping and continuing a turn.

import * as vscode from "vscode";
import { errorInfo } from "../errors";
import type { AgentCommand, Services } from "./services";

async function goOn(
  { connection }: Services,
  method: "agent/resume" | "agent/retry",
  agentId: string,
): Promise<void> {
  try {
    await connection.call(method, { agentId });
  } catch (error) {
    // The reply comes at the turn's end, and the turn does not need this connection.
    if (errorInfo(error).kind !== "disconnected" || connection.link.message) throw error;
  }
}

export const turnCommands: Record<string, AgentCommand> = {
  stop: ({ connection }, agentId) => connection.call("agent/cancel", { agentId }),
  stopAfterRound: ({ connection }, agentId) =>
    connection.call("agent/cancel", { agentId, graceful: true }),
  resume: (services, agentId) => goOn(services, "agent/resume", agentId),
  retry: (services, agentId) => goOn(services, "agent/retry", agentId),

  async steer({ connection }, agentId) {
    const content = await vscode.window.showInputBox({
      title: "Steer",
      prompt: "The message enters after the current round of tool calls.",
    });
    if (content?.trim()) await connection.call("agent/steer", { agentId, content });
  },

  async editQueued({ connection }, agentId, { itemId, text }) {
    if (itemId && text) await connection.call("queue/edit", { agentId, itemId, content: text });
  },

  async removeQueued({ connection }, agentId, { itemId }) {
    if (itemId) await connection.call("queue/remove", { agentId, itemId });
  },
};
