import { useMemo, useState } from "preact/hooks";
import type { ShownApproval } from "../chat/messages";
import type { Mode, RespondParams } from "../protocol.gen";
import { Button, Icon, IconButton, Link } from "./controls";
import { Diff, parseDiff } from "./Diff";
import { host } from "./host";
import { Markdown } from "./Markdown";

/** The card itself says as much. */
const ORDINARY_REASON = / needs approval\.$/;
const AUTO = "Edit and run sandboxed commands without asking";

type Answer = (answer: Omit<RespondParams, "approvalId">) => void;

function LineInput({ label, onEnter }: { label: string; onEnter: (text: string) => void }) {
  return (
    <input
      placeholder={label}
      aria-label={label}
      onKeyDown={({ key, isComposing, currentTarget: { value } }) => {
        if (key === "Enter" && !isComposing && value.trim()) onEnter(value.trim());
      }}
    />
  );
}

function Question({ approval, answer }: { approval: ShownApproval; answer: Answer }) {
  const say = (text: string): void => answer({ decision: "allow", answer: text });
  return (
    <>
      <Markdown text={approval.title} />
      <div class="buttons">
        {approval.options?.map((option) => (
          <Button onClick={() => say(option)}>{option}</Button>
        ))}
        <Link onClick={() => answer({ decision: "deny" })}>Skip</Link>
      </div>
      <LineInput label="Your answer" onEnter={say} />
    </>
  );
}

function ProposedPlan({ approval, answer }: { approval: ShownApproval; answer: Answer }) {
  const [edited, edit] = useState<string | undefined>(undefined);
  const plan = edited ?? String(approval.args.plan);
  const accept = (mode: Mode): void => answer({ decision: "allow", mode, args: { plan } });
  return (
    <>
      {edited !== undefined && (
        <textarea
          class="box"
          aria-label="Plan"
          rows={12}
          value={edited}
          onInput={(event) => edit(event.currentTarget.value)}
        />
      )}
      <div class="buttons">
        <Button primary title="It asks before edits and commands" onClick={() => accept("ask")}>
          Accept
        </Button>
        <Button title={AUTO} onClick={() => accept("auto")}>
          Accept in Auto
        </Button>
        {edited === undefined && <Button onClick={() => edit(plan)}>Edit</Button>}
        <Button onClick={() => answer({ decision: "deny" })}>Refuse</Button>
      </div>
      <LineInput
        label="Refuse, and say what to change"
        onEnter={(text) => answer({ decision: "deny", reason: text })}
      />
    </>
  );
}

/** Shows the characters that could make a command look like another. */
function visible(text: string): string {
  return text.replace(
    /(?![\n\t])[\p{Cc}\p{Cf}]/gu,
    (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`,
  );
}

function Request({ approval, answer }: { approval: ShownApproval; answer: Answer }) {
  const { approvalId, command, args, diff, reason, sandboxed, canRemember, canReview } = approval;
  const files = useMemo(() => parseDiff(diff ?? ""), [diff]);
  const [amended, amend] = useState<string | undefined>(undefined);
  const allow = (more: Pick<RespondParams, "remember" | "mode"> = {}): void =>
    answer({
      decision: "allow",
      ...more,
      args:
        amended !== undefined && amended !== command ? { ...args, command: amended } : undefined,
    });
  return (
    <>
      {!ORDINARY_REASON.test(reason) && <div class="muted">{reason}</div>}
      {sandboxed === false && (
        <div class="note">
          <Icon name="warning" /> This runs outside the sandbox.
        </div>
      )}
      <Diff files={files} />
      {approval.notes.map((note) => (
        <div class="note">{visible(note)}</div>
      ))}
      {amended !== undefined ? (
        <textarea
          class="box"
          aria-label="Command"
          value={amended}
          onInput={(event) => amend(event.currentTarget.value)}
        />
      ) : (
        !canReview && (
          <div class="code">
            <pre class="box" tabIndex={0}>
              {visible(command ?? JSON.stringify(args, null, 2))}
            </pre>
            {command && !approval.host && (
              <div class="toolbar">
                <IconButton icon="edit" label="Edit Command" onClick={() => amend(command)} />
              </div>
            )}
          </div>
        )
      )}
      <div class="buttons">
        <Button primary onClick={() => allow()}>
          {canReview ? "Accept" : "Allow"}
        </Button>
        {canReview && (
          <Button
            title="Decide hunk by hunk, or amend"
            onClick={() => host.postMessage({ type: "review", approvalId })}
          >
            Review
          </Button>
        )}
        <Button onClick={() => answer({ decision: "deny" })}>Refuse</Button>
        {approval.offersAuto && (
          <Button title={AUTO} onClick={() => allow({ mode: "auto" })}>
            Switch to Auto
          </Button>
        )}
      </div>
      <LineInput
        label="Refuse, and say what to do instead"
        onEnter={(text) => answer({ decision: "deny", reason: text })}
      />
      {canRemember && (
        <div class="muted small">
          Always allow {visible(approval.covers ?? "")} for this{" "}
          <Link onClick={() => allow({ remember: "agent" })}>agent</Link> or{" "}
          <Link onClick={() => allow({ remember: "workspace" })}>workspace</Link>
        </div>
      )}
    </>
  );
}

export function ApprovalCard({ approval, isOwn }: { approval: ShownApproval; isOwn: boolean }) {
  const { approvalId, agentName, kind, title, command } = approval;
  const answer: Answer = (given) =>
    host.postMessage({ type: "respond", answer: { approvalId, ...given } });
  const isQuestion = kind === "question";
  const heading = isQuestion ? "Question" : command && !approval.host ? "Run a command" : title;
  return (
    <section class="card approval" id={`approval-${approvalId}`} tabIndex={-1} aria-label={title}>
      <h2>
        <Icon name={isQuestion ? "question" : "shield"} />
        <span>{isOwn ? heading : `${agentName}: ${heading}`}</span>
      </h2>
      {isQuestion ? (
        <Question approval={approval} answer={answer} />
      ) : kind === "plan" ? (
        <ProposedPlan approval={approval} answer={answer} />
      ) : (
        <Request approval={approval} answer={answer} />
      )}
    </section>
  );
}
