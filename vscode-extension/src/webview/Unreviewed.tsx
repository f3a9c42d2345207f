// Above the input box: the files that the agent has changed, and nobody has kept or reverted yet.

import { useEffect, useState } from "preact/hooks";
import type { ChatState, ToWebview } from "../chat/messages";
import { count } from "../format";
import { Icon, Link } from "./controls";
import { command, useMessages } from "./host";

type Count = Extract<ToWebview, { type: "unreviewed" }>;

export function Unreviewed({ state: { agent, busyDescendants } }: { state: ChatState }) {
  const [counted, setCounted] = useState<Count | undefined>(undefined);
  // A draft has a review of its own, before it lands.
  const agentId = agent?.status === "idle" && !agent.draft ? agent.agentId : undefined;
  useMessages((message) => {
    if (message.type === "unreviewed") setCounted(message);
  });
  useEffect(() => {
    if (agentId) command("loadUnreviewed", { agentId });
  }, [agentId, busyDescendants]);
  if (!counted?.files || counted.agentId !== agentId) return null;

  const seen = { agentId, revision: counted.revision };
  return (
    <div class="row banner unreviewed">
      <Icon name="diff-multiple" />
      <span class="title">
        <Link onClick={() => command("showChanges", { agentId })}>
          Review {count(counted.files, "file")}
        </Link>
      </span>
      <span class="actions">
        <Link onClick={() => command("keepChanges", seen)}>Keep All</Link>
        <Link onClick={() => command("revertChanges", seen)}>Revert All</Link>
      </span>
    </div>
  );
}
