import type { Conversation } from "../chat/conversation";
import type { Target } from "../chat/messages";
import type { ChatView } from "../chat/view";
import type { Daemon } from "../daemon/daemon";
import type { Reviews } from "../review/reviews";
import type { Commands } from "../ui";

/** What commands work with. */
export interface Services extends Daemon {
  conversation: Conversation;
  chat: ChatView;
  reviews: Reviews;
}

export type AgentCommand = (
  services: Services,
  agentId: string,
  target: Target,
) => Promise<unknown>;

/** Each command gets the agent that was clicked, or else the chat's. */
export function onAgent(services: Services, commands: Record<string, AgentCommand>): Commands {
  const bind = (command: AgentCommand) => (target?: Target) => {
    const agentId = target?.agentId ?? services.conversation.agentId;
    if (!agentId) throw new Error("Start or open an agent first.");
    return command(services, agentId, target ?? {});
  };
  return Object.fromEntries(Object.entries(commands).map(([name, each]) => [name, bind(each)]));
}

export async function showAgent({ conversation, chat }: Services, agentId: string): Promise<void> {
  await conversation.open(agentId);
  await chat.focus();
}
