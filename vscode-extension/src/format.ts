// Wording of numbers, shared by the extension and its webview.

import type { Context, Usage } from "./protocol.gen";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export function count(n: number, noun: string): string {
  return `${n} ${noun}${n === 1 ? "" : "s"}`;
}

export function tokens(n: number): string {
  return `${compact.format(n)} tokens`;
}

function dollars(cost: number): string {
  return `$${cost.toFixed(cost > 0 && cost < 0.01 ? 4 : 2)}`;
}

/** The cost where it is known, or else the tokens. */
export function spent(usage: Usage): string {
  if (usage.cost !== undefined) {
    const { unpricedRequests: rest } = usage;
    return dollars(usage.cost) + (rest ? ` + ${count(rest, "unpriced request")}` : "");
  }
  const total = usage.inputTokens + usage.outputTokens;
  return total ? tokens(total) : "";
}

function percent(part: number, whole: number): string {
  return `${Math.round((100 * part) / Math.max(whole, 1))}%`;
}

export function cached({ cacheReadTokens: read, inputTokens }: Usage): string {
  return read > 0 ? `${percent(read, inputTokens)} cached` : "";
}

export function fullness({ tokens: used, window }: Context): string {
  return window ? `Context ${percent(used, window)} full` : `Context ${compact.format(used)}`;
}

export function usageDetail(usage: Usage): string {
  return joined(
    `${compact.format(usage.inputTokens)} in`,
    cached(usage),
    `${compact.format(usage.outputTokens)} out`,
    count(usage.requests, "request"),
    count(usage.toolCalls, "tool call"),
  );
}

export function ago(unixTime: number): string {
  const minutes = Math.floor((Date.now() / 1000 - unixTime) / 60);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 48 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return `${Math.floor(minutes / (24 * 60))} days ago`;
}

export function joined(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}

export function shorten(text: string, length: number): string {
  const line = text.trim().replace(/\s+/g, " ");
  return line.length > length ? `${line.slice(0, length - 1)}…` : line;
}

export function titleOf(agent: { name: string; profile: string }): string {
  return agent.name || agent.profile;
}
