import { useMemo } from "preact/hooks";
import { cached, count, joined, shorten, spent, usageDetail } from "../format";
import type { Finding, Mail, TurnEnded, TurnStarted } from "../protocol.gen";
import { SentChips } from "./ComposerParts";
import { Changes } from "./Changes";
import { Button, Fold, Icon, IconButton, Link, Problem } from "./controls";
import { command, follow, host } from "./host";
import { Markdown } from "./Markdown";
import { ToolCall } from "./ToolCall";
import type { Item, Turn } from "./transcript";

function Prompt({ start, isIdle }: { start: TurnStarted; isIdle: boolean }) {
  const { text, attachments = [], parentEntryId: entryId, turnId, trigger } = start;
  if (!text && !attachments.length) return null;
  return (
    <div class="prompt">
      {trigger && <div class="caption">Trigger {trigger}</div>}
      <div class="words">{text}</div>
      <SentChips names={attachments} />
      {isIdle && (
        <div class="toolbar">
          <IconButton
            icon="discard"
            label="Rewind to Here"
            onClick={() => command("rewind", { entryId, turnId })}
          />
          <IconButton
            icon="repo-forked"
            label="Fork from Here"
            onClick={() => command("fork", { entryId, turnId })}
          />
        </div>
      )}
    </div>
  );
}

/** Such as that of a server that a job runs. */
function WithLocalLinks({ text }: { text: string }) {
  const parts = text.split(/(http:\/\/localhost:\d+\/)/);
  return (
    <span>
      {parts.map((part, at) => (at % 2 ? <Link onClick={() => follow(part)}>{part}</Link> : part))}
    </span>
  );
}

function FindingRow({ finding }: { finding: Finding }) {
  const { severity, uri, path, line, message } = finding;
  return (
    <div class="note">
      <Icon
        name={severity === "error" || severity === "warning" ? severity : "info"}
        label={severity}
      />
      <span>
        <Link onClick={() => follow(`${uri}:${line}`)}>{`${path}:${line}`}</Link> {message}
      </span>
    </div>
  );
}

function MailRow({ mail, answered }: { mail: Mail; answered?: boolean }) {
  const wantsReply = mail.to === "user" && !answered && !["message", "reply"].includes(mail.kind);
  const answer = (name: string) => () => command(name, { itemId: mail.mailId });
  const summary = `${mail.sender} → ${mail.to}: ${shorten(mail.text, 100)}`;
  return (
    <Fold
      openByDefault={mail.to === "user"}
      summary={
        <>
          <Icon name="mail" />
          <span class="title">{summary}</span>
        </>
      }
    >
      <div class="aside">
        <Markdown text={mail.text} />
        {wantsReply && (
          <div class="buttons">
            {mail.kind === "request" ? (
              <Button onClick={answer("replyToMail")}>Reply…</Button>
            ) : (
              <>
                <Button onClick={answer("approveMail")}>Approve</Button>
                <Button onClick={answer("refuseMail")}>Refuse…</Button>
              </>
            )}
          </div>
        )}
      </div>
    </Fold>
  );
}

function Aside({ icon, title, text }: { icon: string; title: string; text: string }) {
  const summary = (
    <>
      <Icon name={icon} />
      <span class="title">{title}</span>
    </>
  );
  return (
    <Fold summary={summary}>
      <div class="aside">
        <Markdown text={text} />
      </div>
    </Fold>
  );
}

function drawItem(item: Item, isLive: boolean) {
  switch (item.kind) {
    case "text":
      return <Markdown text={item.text} />;
    case "reasoning":
      return <Aside icon="lightbulb" title="Reasoning" text={item.text} />;
    case "call":
      return <ToolCall call={item} isLive={isLive} />;
    case "message":
      return item.role === "note" ? (
        <Aside icon="note" title={shorten(item.text, 100)} text={item.text} />
      ) : (
        <div class="prompt">
          <div class="caption">{item.role === "steer" ? "Steer" : "Follow-up"}</div>
          <div class="words">{item.text}</div>
          <SentChips names={item.attachments} />
        </div>
      );
    case "note": {
      const { icon, text, agentId } = item;
      return (
        <div class="note muted">
          <Icon name={icon} />
          {agentId ? (
            <Link onClick={() => command("openAgent", { agentId })}>{text}</Link>
          ) : (
            <WithLocalLinks text={text} />
          )}
        </div>
      );
    }
    case "findings":
      return item.findings.map((finding) => <FindingRow finding={finding} />);
    case "mail":
      return <MailRow {...item} />;
  }
}

function ItemView({ item, isLive }: { item: Item; isLive: boolean }) {
  return useMemo(() => drawItem(item, isLive), [item, isLive]);
}

function Ending(props: { turn: Turn; end: TurnEnded; isLast: boolean; isIdle: boolean }) {
  const { turn, end, isLast, isIdle } = props;
  const { status, error, usage, unsaved = [], text } = end;
  const again = isLast && isIdle && status !== "completed" && (
    <Button primary onClick={() => command("retry")}>
      {status === "failed" ? "Retry" : "Continue"}
    </Button>
  );
  return (
    <>
      {error && isLast && <Problem error={error}>{again}</Problem>}
      {(error ? !isLast : status === "cancelled") && (
        <div class="note muted">
          <Icon name={error ? "warning" : "debug-stop"} />
          <span>{error?.message ?? "Stopped"}</span>
          {again && <Link onClick={() => command("retry")}>Continue</Link>}
        </div>
      )}
      <footer>
        <Changes {...props} />
        {isLast && unsaved.length > 0 && !turn.reverts && (
          <Link
            title={unsaved.join("\n")}
            onClick={() => host.postMessage({ type: "save", paths: unsaved })}
          >
            Save {count(unsaved.length, "file")}
          </Link>
        )}
        <span class="usage" title={joined(turn.start?.model, usageDetail(usage))}>
          {joined(spent(usage), cached(usage))}
        </span>
        {text && (
          <IconButton
            icon="copy"
            label="Copy Answer"
            onClick={() => host.postMessage({ type: "copy", text })}
          />
        )}
      </footer>
    </>
  );
}

export function TurnView(props: { turn: Turn; isLast: boolean; isIdle: boolean }) {
  const { turn, isLast, isIdle } = props;
  return useMemo(
    () => (
      <article class="turn" data-status={turn.end?.status}>
        {turn.start && <Prompt start={turn.start} isIdle={isIdle} />}
        {turn.items.map((item, index) => (
          <ItemView key={index} item={item} isLive={isLast && !isIdle} />
        ))}
        {turn.end && <Ending {...props} end={turn.end} />}
      </article>
    ),
    [turn, isLast, isIdle],
  );
}
