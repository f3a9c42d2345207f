import type { Conversation } from "../chat/conversation";
import type { Target } from "../chat/messages";
import type { ChatView } from "../chat/view";
import type { Daemon } from "../daemon/daemon";
import type { Afterwards } from "../review/afterwards";
import type { Reviews } from "../review/reviews";
import type { Commands } from "../ui";

/** What commands work with. */
export interface Services extends Daemon {
  conversation: Conversation;
  chat: ChatView;
  reviews: Reviews;
  afterwards: Afterwards;
}

export type AgentCommand = (
  services: Services,
  agentId: string,
  target: Target,
) => Promise<unknown>;

/** In a tree's title bar, where no row need be chosen. */
const WITHOUT_ROW = ["addTask"];

/** Each command gets the agent that was clicked, or else the chat's. */
export function onAgent(services: Services, commands: Record<string, AgentCommand>): Commands {
  const bound: Commands = {};
  for (const [name, command] of Object.entries(commands)) {
    bound[name] = (target?: Target, ...selection: unknown[]) => {
      // Only a tree passes a second argument, and it loses the row while it is being redrawn.
      if (!target && selection.length && !WITHOUT_ROW.includes(name)) {
        throw new Error("The list changed as you clicked, so nothing was done. Try again.");
      }
      const agentId = target?.agentId ?? services.conversation.agentId;
      if (!agentId) throw new Error("Start or open an agent first.");
      return command(services, agentId, target ?? {});
    };
  }
  return bound;
}

export async function showAgent({ conversation, chat }: Services, agentId: string): Promise<void> {
  await conversation.open(agentId);
  await chat.focus();
}
