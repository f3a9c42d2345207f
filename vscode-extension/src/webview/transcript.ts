// Folds events into turns. A turn or an item that changes is replaced, so the rest is not redrawn.

import { count, tokens } from "../format";
import type {
  AgentEvent,
  Finding,
  Mail,
  MessageAdded,
  ToolEnded,
  ToolStarted,
  TurnEnded,
  TurnStarted,
} from "../protocol.gen";

const MAX_LIVE_OUTPUT = 32 * 1024;
const RETRY_ICON = "sync";

export interface Prose {
  kind: "text" | "reasoning";
  text: string;
  /** No `request.ended` has closed it, so a retry makes it void. */
  open: boolean;
}

export interface Call {
  kind: "call";
  start: ToolStarted;
  live: string;
  waiting?: string;
  end?: ToolEnded;
}

export type Item =
  | Prose
  | Call
  | { kind: "message"; role: MessageAdded["kind"]; text: string; attachments?: string[] }
  | { kind: "note"; icon: string; text: string; agentId?: string }
  | { kind: "findings"; findings: Finding[] }
  | { kind: "mail"; mail: Mail; answered?: boolean };

export interface Turn {
  key: number;
  start?: TurnStarted;
  items: Item[];
  end?: TurnEnded;
  /** How often its files were undone or redone. */
  reverts?: number;
}

function isOpen(item: Item): item is Prose {
  return "open" in item && item.open;
}

function note(icon: string, text: string, agentId?: string): Item {
  return { kind: "note", icon, text, agentId };
}

/** The next retry, or the failure, says the same again. */
function withoutRetry(items: Item[]): Item[] {
  const last = items.at(-1);
  return last?.kind === "note" && last.icon === RETRY_ICON ? items.slice(0, -1) : items;
}

/** For the events that only add something. */
function itemFor(event: AgentEvent): Item | undefined {
  switch (event.type) {
    case "tool.started":
      return { kind: "call", start: event, live: "" };
    case "message.added":
      return {
        kind: "message",
        role: event.kind,
        text: event.text,
        attachments: event.attachments,
      };
    case "notice":
      return note(event.level, event.message);
    case "history.compacted":
      return note(
        "fold",
        `${event.cleared ? "Cleared old output, from" : "Compacted"} ${tokens(event.tokensBefore)} to ${tokens(event.tokensAfter)}`,
      );
    case "child.started":
      return note("hubot", `Started ${event.name}`, event.childId);
    case "agent.transferred":
      return note("arrow-swap", `${event.source} handed over to ${event.target}`);
    case "findings.reported":
      return event.findings.length ? { kind: "findings", findings: event.findings } : undefined;
    case "mail.sent":
      return { kind: "mail", mail: event.mail };
  }
}

function changeCall(
  items: Item[],
  wanted: (call: Call) => boolean,
  to: (call: Call) => Partial<Call>,
): Item[] {
  const call = items.findLast((item): item is Call => item.kind === "call" && wanted(item));
  return items.map((item) => (item === call ? { ...call, ...to(call) } : item));
}

function advance(items: Item[], event: AgentEvent): Item[] {
  const isMeant = (call: Call): boolean => "callId" in event && call.start.callId === event.callId;
  switch (event.type) {
    case "text.delta":
    case "reasoning.delta": {
      const kind = event.type === "text.delta" ? "text" : "reasoning";
      const last = items.at(-1);
      return last && isOpen(last) && last.kind === kind
        ? items.with(-1, { ...last, text: last.text + event.text })
        : [...items, { kind, text: event.text, open: true }];
    }
    case "request.ended":
    case "turn.ended":
      return (event.type === "turn.ended" && event.error ? withoutRetry(items) : items).map(
        (item) => (isOpen(item) ? { ...item, open: false } : item),
      );
    case "turn.resumed":
      return items.filter((item) => !isOpen(item));
    case "request.retry": {
      const wait = count(Math.ceil(event.delay), "second");
      const text = `${event.error.message} Asking ${event.model} in ${wait}.`;
      return [...withoutRetry(items.filter((item) => !isOpen(item))), note(RETRY_ICON, text)];
    }
    case "tool.output":
      return changeCall(items, isMeant, ({ live }) => ({
        live: (live + event.text).slice(-MAX_LIVE_OUTPUT),
      }));
    case "tool.ended":
      return changeCall(items, isMeant, () => ({ end: event }));
    case "approval.requested":
      return changeCall(items, isMeant, () => ({ waiting: event.approvalId }));
    case "approval.resolved":
      return changeCall(
        items,
        ({ waiting }) => waiting === event.approvalId,
        () => ({ waiting: undefined }),
      );
  }
  // A call that is planned again after a restart keeps its row.
  if (
    event.type === "tool.started" &&
    items.some((each) => each.kind === "call" && isMeant(each) && !each.end)
  ) {
    return items;
  }
  const item = itemFor(event);
  return item ? [...items, item] : items;
}

function markAnswered(turn: Turn, mailId: string): Turn {
  const index = turn.items.findIndex((item) => item.kind === "mail" && item.mail.mailId === mailId);
  const item = turn.items[index];
  if (item?.kind !== "mail") return turn;
  return { ...turn, items: turn.items.with(index, { ...item, answered: true }) };
}

export function apply(turns: Turn[], event: AgentEvent): Turn[] {
  if (event.type === "turn.started") return [...turns, { key: event.seq, start: event, items: [] }];
  if (event.type === "files.reverted") {
    return turns.map((turn) =>
      turn.start?.turnId === event.revertedTurnId
        ? { ...turn, reverts: (turn.reverts ?? 0) + 1 }
        : turn,
    );
  }
  if (event.type === "mail.sent" && event.mail.replyTo) {
    const { replyTo } = event.mail;
    turns = turns.map((turn) => markAnswered(turn, replyTo));
  }
  const last = turns.at(-1) ?? { key: event.seq, items: [] };
  const items = advance(last.items, event);
  if (event.type === "turn.ended") return [...turns.slice(0, -1), { ...last, items, end: event }];
  if (event.type === "turn.resumed")
    return [...turns.slice(0, -1), { ...last, items, end: undefined }];
  return items === last.items ? turns : [...turns.slice(0, -1), { ...last, items }];
}
