// Steering, stopping and continuing a turn.

import * as vscode from "vscode";
import { draftOf } from "../chat/composing";
import { errorInfo } from "../errors";
import { type AgentCommand, type Services, showAgent } from "./services";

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

/** What was queued for the turn returns to the input box, or it would run after the next prompt. */
async function stop(services: Services, agentId: string, graceful: boolean): Promise<void> {
  await services.connection.call("agent/cancel", { agentId, graceful });
  const { messages } = await services.connection.call("queue/take", { agentId });
  if (!messages.length) return;
  services.chat.post({ type: "restore", draft: draftOf(...messages) });
  await showAgent(services, agentId);
}

export const turnCommands: Record<string, AgentCommand> = {
  stop: (services, agentId) => stop(services, agentId, false),
  stopAfterRound: (services, agentId) => stop(services, agentId, true),
  resume: (services, agentId) => goOn(services, "agent/resume", agentId),
  retry: (services, agentId) => goOn(services, "agent/retry", agentId),

  async steer({ connection }, agentId) {
    const content = await vscode.window.showInputBox({
      title: "Steer",
      prompt: "The message enters after the current round of tool calls.",
    });
    if (content?.trim()) await connection.call("agent/steer", { agentId, content });
  },

  async removeQueued({ connection }, agentId, { itemId }) {
    if (itemId) await connection.call("queue/remove", { agentId, itemId });
  },
};
