// What stands in place of an empty transcript.

import type { ChatState } from "../chat/messages";
import { ago, titleOf } from "../format";
import { Button, Icon, Link } from "./controls";
import { command, host } from "./host";

function Step(props: {
  message?: string;
  label: string;
  onClick: () => void;
  other?: [string, string];
}) {
  const { message, label, onClick, other } = props;
  return (
    <div class="step" role="status">
      <p>{message}</p>
      <Button primary onClick={onClick}>
        {label}
      </Button>
      {other && <Link onClick={() => command(other[1])}>{other[0]}</Link>}
    </div>
  );
}

/** The one thing to do before an agent can work, if there is any. */
export function nextStep({ link: { state, message }, needsModel }: ChatState) {
  if (state === "noFolder") {
    return (
      <Step
        message={message}
        label="Open Folder"
        onClick={() => host.postMessage({ type: "openFolder" })}
      />
    );
  }
  if (state === "missing") {
    return (
      <Step
        message={message}
        label="Install Server"
        onClick={() => command("install")}
        other={["Locate it", "locate"]}
      />
    );
  }
  if (state === "failed") {
    return (
      <Step
        message={message}
        label="Reconnect"
        onClick={() => command("restart")}
        other={["Show Log", "showLog"]}
      />
    );
  }
  if (state === "ready" && needsModel) {
    return (
      <Step
        message="Choose the model that your agents will use."
        label="Set Up a Model"
        onClick={() => command("setUpModel")}
      />
    );
  }
}

export function Welcome({ state }: { state: ChatState }) {
  const { link, description, recent, isDraft } = state;
  return (
    <div class="welcome">
      <div class="intro">
        <Icon name={link.state === "starting" ? "loading" : "hubot"} />
        <h1>agentls</h1>
        {nextStep(state) ?? (
          <p class="muted">
            {link.state === "starting" && "Connecting…"}
            {link.state === "ready" &&
              (isDraft ? "Works on a private copy, and hands back one diff." : description)}
          </p>
        )}
      </div>
      {recent.length > 0 && (
        <nav aria-label="Recent agents">
          <div class="row caption">
            Recent
            <span class="actions">
              <Link onClick={() => command("openAgent")}>Search all</Link>
            </span>
          </div>
          {recent.map((agent) => (
            <button
              class="row recent"
              onClick={() => command("openAgent", { agentId: agent.agentId })}
            >
              <span class="title">{titleOf(agent)}</span>
              <span class="word actions">
                {agent.status === "idle" ? ago(agent.updatedAt) : agent.status}
              </span>
            </button>
          ))}
        </nav>
      )}
    </div>
  );
}
