// How much the chat's agent does without asking.

import * as vscode from "vscode";
import type { Target } from "../chat/messages";
import type { Mode } from "../protocol.gen";
import { type Commands, inform, typedOrPicked } from "../ui";
import type { Services } from "./services";

const MODES: { label: Mode; detail: string }[] = [
  { label: "ask", detail: "Asks before edits and commands" },
  { label: "auto", detail: "Edits and runs sandboxed commands without asking" },
  { label: "plan", detail: "Changes nothing until you accept its plan" },
];

export function modeCommands({ conversation, connection }: Services): Commands {
  async function allowChanges(): Promise<void> {
    const { agentId } = conversation;
    if (!agentId) return void inform("This profile is read-only. Choose one that makes changes.");
    const title = "This conversation is read-only";
    if (await vscode.window.showQuickPick(["Allow changes in the workspace"], { title })) {
      await connection.call("agent/configure", { agentId, policy: "workspace_only" });
    }
  }

  return {
    async chooseMode(target?: Target) {
      if (!conversation.mode) return allowChanges();
      const chosen = await typedOrPicked(MODES, "Mode", target?.text);
      if (chosen) await conversation.setMode(chosen.label);
    },
    async cycleMode() {
      if (!conversation.mode) return allowChanges();
      const now = MODES.findIndex(({ label }) => label === conversation.mode);
      await conversation.setMode(MODES[(now + 1) % MODES.length]?.label ?? "ask");
    },
  };
}
