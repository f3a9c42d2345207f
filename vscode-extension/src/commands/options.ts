// The chat's profile, model, limits and other options.

import { setTimeout as delay } from "node:timers/promises";
import * as vscode from "vscode";
import type { Conversation } from "../chat/conversation";
import type { Target } from "../chat/messages";
import { pickFolder } from "../editor/places";
import { joined } from "../format";
import type { Caps, Effort, Feature, Options } from "../protocol.gen";
import { type Commands, pickFromSearch, run, typedOrPicked } from "../ui";
import type { Services } from "./services";

const EFFORTS: Effort[] = ["none", "minimal", "low", "medium", "high", "xhigh"];
const FEATURES: Feature[] = ["web_search", "url_context", "code_execution"];
const CAPS: Record<keyof Caps, string> = {
  cost: "Dollars",
  tokens: "Tokens",
  requests: "Model requests",
  toolCalls: "Tool calls",
  seconds: "Seconds",
};

async function chooseProfile({ conversation, projects }: Services, typed?: string): Promise<void> {
  await projects.reload();
  const profiles = conversation.project?.configuration.profiles ?? [];
  const items = profiles.map(({ name, policy, source, description }) => ({
    label: name,
    description: joined(policy.replace("_", " "), source !== "builtin" && source),
    detail: description,
  }));
  const title = conversation.agentId ? "Profile of a new agent" : "Profile";
  const chosen = await typedOrPicked(items, title, typed);
  if (!chosen) return;
  const draft = !conversation.agentId && conversation.choices.draft;
  conversation.startNew({ profile: chosen.label, draft });
}

async function chooseModel({ conversation, agents, connection }: Services): Promise<void> {
  const { model, models = [] } = conversation.project?.configuration ?? {};
  const named = [model, ...models, ...agents.all.map((agent) => agent.model)];
  const listing = connection.call("model/list", { workspace: conversation.workspace });
  const item = (name: string, description?: string) => ({
    label: name,
    description,
    choose: () => conversation.configure({ model: name }),
  });
  const chosen = await pickFromSearch("Choose a model, or type PROVIDER:MODEL", async (query) => {
    // A slow provider's models join at a later keystroke.
    const offered = await Promise.race([listing, delay(1500, { models: [], problems: [] })]);
    const known = [...new Set([...named, ...offered.models.map(({ name }) => name)])];
    return [
      ...known.flatMap((name) =>
        name?.toLowerCase().includes(query.toLowerCase())
          ? item(name, name === conversation.model ? "current" : "")
          : [],
      ),
      ...(query && !known.includes(query) ? [item(query, "use this name")] : []),
      { label: "$(discard) The default", choose: () => conversation.configure({ model: null }) },
      { label: "$(lightbulb) Reasoning effort…", choose: () => chooseEffort(conversation) },
      {
        label: "$(gear) Set up a model…",
        detail: offered.problems.join(" ") || undefined,
        choose: () => run("setUpModel"),
      },
    ];
  });
  await chosen?.choose();
}

async function chooseEffort(conversation: Conversation, typed?: string): Promise<void> {
  const items = [null, ...EFFORTS].map((effort) => ({
    label: effort ?? "default",
    description: effort === (conversation.options.effort ?? null) ? "current" : "",
    effort,
  }));
  const chosen = await typedOrPicked(items, "Reasoning effort", typed);
  if (chosen) await conversation.configure({ effort: chosen.effort });
}

async function setLimits(conversation: Conversation): Promise<void> {
  const limits = conversation.options.limits ?? {};
  const items = (["turn", "agent"] as const).flatMap((scope) =>
    (Object.keys(CAPS) as (keyof Caps)[]).map((cap) => ({
      label: `${CAPS[cap]} ${scope === "turn" ? "for each turn" : "for the whole agent"}`,
      description: limits[scope]?.[cap]?.toString(),
      scope,
      cap,
    })),
  );
  const chosen = await vscode.window.showQuickPick(items, { title: "Limits" });
  if (!chosen) return;
  const { scope, cap } = chosen;
  const isValid = cap === "cost" || cap === "seconds" ? Number.isFinite : Number.isInteger;
  const typed = await vscode.window.showInputBox({
    title: chosen.label,
    value: chosen.description,
    prompt: "Leave empty for the profile's own limit.",
    validateInput: (text) =>
      !text.trim() || (isValid(Number(text)) && Number(text) > 0) ? "" : "Give a number above 0.",
  });
  if (typed === undefined) return;
  const caps = { ...limits[scope], [cap]: typed.trim() ? Number(typed) : undefined };
  // Limits are merged, so one goes only with all the others.
  if (!typed.trim()) await conversation.configure({ limits: null });
  await conversation.configure({ limits: { ...limits, [scope]: caps } });
}

async function addFolder(conversation: Conversation): Promise<void> {
  const chosen = await vscode.window.showOpenDialog({
    title: "Let the agent work in another folder",
    canSelectFiles: false,
    canSelectFolders: true,
    canSelectMany: true,
  });
  if (!chosen) return;
  const added = chosen.map((uri) => vscode.Uri.file(uri.fsPath).toString());
  await conversation.configure({ addDirs: [...(conversation.options.addDirs ?? []), ...added] });
}

async function keepFolders(conversation: Conversation): Promise<void> {
  const items = (conversation.options.addDirs ?? []).map((uri) => ({
    label: vscode.Uri.parse(uri).fsPath,
    picked: true,
    uri,
  }));
  if (!items.length) return addFolder(conversation);
  const title = "Added folders to keep";
  const kept = await vscode.window.showQuickPick(items, { title, canPickMany: true });
  if (kept) await conversation.configure({ addDirs: kept.map(({ uri }) => uri) });
}

async function configure(services: Services): Promise<void> {
  const { conversation } = services;
  const { options } = conversation;
  const text = (label: string, value: string, read: (typed: string) => Options) => ({
    label,
    description: value,
    async change() {
      const prompt = "Leave empty for the profile's own.";
      const typed = await vscode.window.showInputBox({ title: label, value, prompt });
      if (typed !== undefined) await conversation.configure(read(typed.trim()));
    },
  });
  const features = FEATURES.map((label) => ({ label, picked: options.features?.includes(label) }));
  const chosen = await vscode.window.showQuickPick(
    [
      { label: "Model", description: conversation.model, change: () => chooseModel(services) },
      {
        label: "Reasoning effort",
        description: options.effort ?? "",
        change: () => chooseEffort(conversation),
      },
      { label: "Limits", change: () => setLimits(conversation) },
      {
        label: "Added folders",
        description: options.addDirs?.map((uri) => vscode.Uri.parse(uri).fsPath).join(", "),
        change: () => keepFolders(conversation),
      },
      text("Added instructions", options.extraInstructions ?? "", (typed) => ({
        extraInstructions: typed || null,
      })),
      text("Fallback model", options.fallbackModel ?? "", (typed) => ({
        fallbackModel: typed || null,
      })),
      text("Only these tools", options.tools?.join(" ") ?? "", (typed) => ({
        tools: typed.match(/[^\s,]+/g),
      })),
      {
        label: "Provider features",
        description: options.features?.join(", "),
        async change() {
          const picked = await vscode.window.showQuickPick(features, { canPickMany: true });
          if (picked) await conversation.configure({ features: picked.map(({ label }) => label) });
        },
      },
      {
        label: "Queued messages enter",
        description: options.drain === "all" ? "all at once" : options.drain && "one at a time",
        async change() {
          const picked = await vscode.window.showQuickPick(["one at a time", "all at once"]);
          if (picked)
            await conversation.configure({ drain: picked === "all at once" ? "all" : "one" });
        },
      },
    ].map((item) => ({ ...item, description: item.description ?? "" })),
    { title: "Agent options" },
  );
  await chosen?.change();
}

export function optionCommands(services: Services): Commands {
  const { conversation } = services;
  return {
    chooseProfile: (target?: Target) => chooseProfile(services, target?.text),
    chooseModel: ({ text }: Target = {}) =>
      text
        ? conversation.configure({ model: text === "default" ? null : text })
        : chooseModel(services),
    chooseEffort: (target?: Target) => chooseEffort(conversation, target?.text),
    addFolder: () => addFolder(conversation),
    setLimits: () => setLimits(conversation),
    configure: () => configure(services),
    async chooseFolder() {
      const folder = await pickFolder();
      if (folder) conversation.startNew({ workspace: folder.uri.toString() });
    },
  };
}
