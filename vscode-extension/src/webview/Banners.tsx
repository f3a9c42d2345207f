// The lines above the input box that want a click.

import type { ComponentChildren } from "preact";
import type { ChatState } from "../chat/messages";
import { count, titleOf } from "../format";
import { Icon, Link } from "./controls";
import { command } from "./host";

function Banner(props: { icon: string; text: string; children: ComponentChildren }) {
  return (
    <div class="row banner">
      <Icon name={props.icon} />
      <span class="title" title={props.text}>
        {props.text}
      </span>
      <span class="actions">{props.children}</span>
    </div>
  );
}

export function Banners({ state }: { state: ChatState }) {
  const { agent, parent, waitingElsewhere, busyDescendants, wantsTrust } = state;
  return (
    <>
      {parent && (
        <Banner icon="type-hierarchy-sub" text={`Works for ${titleOf(parent)}`}>
          <Link onClick={() => command("openAgent", { agentId: parent.agentId })}>Open</Link>
        </Banner>
      )}
      {wantsTrust && (
        <Banner icon="workspace-untrusted" text="Untrusted profiles">
          <Link onClick={() => command("trustProject")}>Review</Link>
        </Banner>
      )}
      {waitingElsewhere > 0 && (
        <Banner icon="bell-dot" text={`${waitingElsewhere} waiting elsewhere`}>
          <Link onClick={() => command("nextApproval")}>Open</Link>
        </Banner>
      )}
      {agent?.status === "idle" && busyDescendants > 0 && (
        <Banner icon="loading" text={`${count(busyDescendants, "agent")} at work`}>
          <Link onClick={() => command("stop")}>Stop all</Link>
        </Banner>
      )}
      {agent?.status === "interrupted" && (
        <Banner icon="debug-pause" text="Interrupted">
          <Link onClick={() => command("resume")}>Resume</Link>
          <Link onClick={() => command("stop")}>Stop</Link>
        </Banner>
      )}
      {agent?.draft && (
        <Banner icon="git-branch" text="Draft">
          <Link onClick={() => command("reviewDraft")}>Review</Link>
          <Link onClick={() => command("mergeDraft")}>Merge</Link>
          <Link onClick={() => command("discardDraft")}>Discard</Link>
        </Banner>
      )}
    </>
  );
}
