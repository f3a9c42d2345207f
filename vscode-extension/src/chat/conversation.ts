import * as vscode from "vscode";
import type { Daemon } from "../daemon/daemon";
import type { Project } from "../daemon/projects";
import { currentFolder } from "../editor/places";
import { errorInfo } from "../errors";
import type { AgentEvent, AgentInfo, Content, Mode, Options, Queued } from "../protocol.gen";
import { setting } from "../settings";
import { batched, inBackground } from "../ui";
import { completed, cursor } from "./attachments";
import { contentOf, draftOf } from "./composing";
import type { Draft, ToWebview } from "./messages";

const TURNS_AT_A_TIME = 50;
const MAX_TURNS = 1000;
const EVENT_BATCH_MS = 30;

/** What the next agent is created with. */
export interface Choices {
  profile?: string;
  workspace?: string;
  draft?: boolean;
}

/** The agent that the chat shows, and the stream of its events. */
export class Conversation {
  agentId?: string;
  choices: Choices = {};
  options: Options = {};
  queue: Queued[] = [];
  undelivered = 0;
  private seq = 0;
  /** The last change to the queue. */
  private listed = 0;
  private turns = TURNS_AT_A_TIME;
  private loads = 0;
  /** While a snapshot is on its way, events wait in `unsent`. */
  private loading = false;
  private unsent: AgentEvent[] = [];
  /** By queued message that is being edited, its agent. */
  private readonly held = new Map<string, string>();
  private sending: Promise<unknown> = Promise.resolve();
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly posted = new vscode.EventEmitter<ToWebview>();
  readonly onDidChange = this.changed.event;
  readonly onMessage = this.posted.event;

  constructor(
    private readonly daemon: Daemon,
    private readonly memento: vscode.Memento,
  ) {
    this.agentId = memento.get("agentId");
    const flushSoon = batched(EVENT_BATCH_MS, () => this.flush());
    daemon.connection.onReady(() => inBackground(this.reload()));
    daemon.connection.on("agent/event", (event) => {
      if (event.agentId !== this.agentId) return;
      this.unsent.push(event);
      flushSoon();
    });
    daemon.connection.on("agent/changed", ({ agent, deleted }) => {
      if (deleted && agent.agentId === this.agentId) this.startNew();
    });
  }

  get agent(): AgentInfo | undefined {
    return this.daemon.agents.get(this.agentId);
  }

  get workspace(): string | undefined {
    return this.agent?.workspace ?? this.choices.workspace ?? currentFolder()?.uri.toString();
  }

  get project(): Project | undefined {
    return this.daemon.projects.get(this.workspace);
  }

  get profile(): string {
    return this.agent?.profile ?? this.nextProfile;
  }

  get nextProfile(): string {
    return (
      this.choices.profile ?? (setting("profile") || this.project?.configuration.profile || "code")
    );
  }

  /** A read-only agent has none. */
  get mode(): Mode | undefined {
    const profiles = this.project?.configuration.profiles;
    const known = this.agent ?? profiles?.find(({ name }) => name === this.profile);
    if (known?.policy === "read_only") return undefined;
    return this.agent?.mode ?? this.memento.get<Mode>("mode") ?? known?.mode ?? "ask";
  }

  /** For this agent, and for the next ones in this workspace. */
  async setMode(mode: Mode): Promise<void> {
    this.rememberMode(mode);
    if (this.agentId) await this.configure({ mode });
  }

  rememberMode(mode: Mode): void {
    inBackground(this.memento.update("mode", mode));
    this.changed.fire();
  }

  get model(): string | undefined {
    const configuration = this.project?.configuration;
    const profile = configuration?.profiles.find(({ name }) => name === this.profile);
    return this.options.model ?? profile?.model ?? configuration?.model ?? this.agent?.model;
  }

  /** The options that carry over to the next agent. */
  get modelOptions(): Options {
    return { model: this.options.model, effort: this.options.effort };
  }

  startNew(choices: Choices = {}): void {
    this.choices = { ...this.choices, draft: false, ...choices };
    if (this.agentId) {
      this.options = this.modelOptions;
      this.switchTo(undefined);
    }
    this.posted.fire({ type: "reset", events: [], earlierTurns: 0 });
    this.changed.fire();
  }

  async open(agentId: string): Promise<void> {
    if (agentId === this.agentId) return;
    this.switchTo(agentId);
    await this.reload();
  }

  async loadEarlier(): Promise<void> {
    this.turns = Math.min(this.turns + TURNS_AT_A_TIME, MAX_TURNS);
    await this.reload();
  }

  /** Draws the conversation anew from a snapshot, and goes on from there. */
  async reload(): Promise<void> {
    const { agentId, turns } = this;
    const { connection, agents } = this.daemon;
    if (!agentId || connection.link.state !== "ready") return;
    const load = ++this.loads;
    this.loading = true;
    try {
      const snapshot = await connection.call("agent/snapshot", { agentId, turns });
      agents.remember(snapshot.agent);
      const { items } = await connection.call("queue/list", { agentId });
      if (load !== this.loads) return;
      [this.seq, this.options, this.queue] = [snapshot.seq, snapshot.options, items];
      const events = snapshot.events as unknown as AgentEvent[];
      const earlierTurns = turns < MAX_TURNS ? snapshot.earlierTurns : 0;
      this.posted.fire({ type: "reset", agentId, events, earlierTurns });
      this.changed.fire();
    } catch (error) {
      if (load !== this.loads) return;
      if (["unknown_agent", "unknown_workspace"].includes(errorInfo(error).kind)) this.startNew();
      throw error;
    } finally {
      if (load === this.loads) this.loading = false;
    }
    this.flush();
    await connection.call("agent/subscribe", { agentId, after: this.seq });
  }

  async configure(options: Options): Promise<void> {
    const { agentId } = this;
    this.options = agentId
      ? await this.daemon.connection.call("agent/configure", { agentId, options })
      : { ...this.options, ...options };
    this.changed.fire();
  }

  /** Messages go in order. One that the daemon does not take returns to the input box. */
  send(draft: Draft, whileBusy = setting("whileBusy"), mentions: string[] = []): void {
    const place = cursor();
    this.undelivered++;
    this.changed.fire();
    this.sending = this.sending
      .then(() => completed(draft, mentions, this.project?.folder.uri))
      .then((whole) => this.deliver(contentOf(whole, place), whileBusy))
      .catch((error) => this.posted.fire({ type: "restore", draft, error: errorInfo(error) }))
      .finally(() => {
        this.undelivered--;
        this.changed.fire();
      });
  }

  /** No turn takes the message while it is being edited. */
  async hold(itemId: string): Promise<void> {
    const { agentId } = this;
    if (!agentId) return;
    const message = await this.daemon.connection.call("queue/hold", { agentId, itemId });
    this.held.set(itemId, agentId);
    if (agentId !== this.agentId) return this.release(itemId);
    this.posted.fire({ type: "held", itemId, draft: draftOf(message) });
  }

  /** An edit that the daemon does not take goes to the input box. */
  async release(itemId: string, edited?: Draft): Promise<void> {
    const { connection } = this.daemon;
    const agentId = this.held.get(itemId);
    if (!agentId) return;
    this.held.delete(itemId);
    if (edited) {
      try {
        await connection.call("queue/edit", { agentId, itemId, content: contentOf(edited) });
        return;
      } catch (error) {
        this.posted.fire({ type: "restore", draft: edited, error: errorInfo(error) });
      }
    }
    inBackground(connection.call("queue/release", { agentId, itemId }));
  }

  releaseAll(): void {
    for (const itemId of this.held.keys()) void this.release(itemId);
  }

  /** Returns once a turn has started or the message is queued. Events tell the rest. */
  private async deliver(content: Content, whileBusy: "steer" | "followUp"): Promise<void> {
    const { connection } = this.daemon;
    const isFirst = !this.agentId;
    const agentId = this.agentId ?? (await this.create());
    // Only the daemon knows whether a turn is still running when the message arrives.
    const reply = connection.call("agent/prompt", { agentId, content }).catch((error) => {
      if (errorInfo(error).kind !== "agent_busy") throw error;
      return connection.call(`agent/${whileBusy}`, { agentId, content });
    });
    let listener: vscode.Disposable | undefined;
    const started = new Promise((resolve) => {
      listener = connection.on("agent/event", (event) => {
        if (event.agentId === agentId && event.type === "turn.started") resolve(event);
      });
    });
    try {
      await Promise.race([started, reply]);
    } catch (error) {
      if (isFirst) await this.dropIfEmpty(agentId).catch(() => {});
      throw error;
    } finally {
      listener?.dispose();
    }
  }

  /** The chat keeps its choices, for the next try. */
  private async dropIfEmpty(agentId: string): Promise<void> {
    const { connection } = this.daemon;
    if ((await connection.call("agent/history", { agentId, limit: 1 })).entries.length) return;
    if (agentId === this.agentId) this.switchTo(undefined);
    await connection.call("agent/delete", { agentId });
    this.posted.fire({ type: "reset", events: [], earlierTurns: 0 });
  }

  async create(): Promise<string> {
    if (!this.project) await this.daemon.projects.reload(); // It may name the profile.
    const { workspace, profile, choices } = this;
    const options = { ...this.options, mode: this.mode && this.memento.get<Mode>("mode") };
    const params = { workspace, profile, options, draft: choices.draft };
    const { agentId } = await this.daemon.connection.call("agent/create", params);
    await this.open(agentId);
    return agentId;
  }

  private switchTo(agentId: string | undefined): void {
    if (this.agentId) {
      inBackground(this.daemon.connection.call("agent/unsubscribe", { agentId: this.agentId }));
    }
    this.loads++;
    this.agentId = agentId;
    [this.queue, this.unsent, this.turns, this.loading] = [[], [], TURNS_AT_A_TIME, false];
    inBackground(this.memento.update("agentId", agentId));
  }

  /** An event holds only the start of a long queue. */
  private async listQueue({ agentId, seq }: AgentEvent): Promise<void> {
    this.listed = seq;
    const { items } = await this.daemon.connection.call("queue/list", { agentId });
    if (agentId !== this.agentId || seq !== this.listed) return;
    this.queue = items;
    this.changed.fire();
  }

  private flush(): void {
    if (this.loading) return;
    const events: AgentEvent[] = [];
    for (const event of this.unsent.splice(0)) {
      if (event.seq <= this.seq) continue;
      this.seq = event.seq;
      events.push(event);
      if (event.type === "queue.changed" && event.more) inBackground(this.listQueue(event));
      else if (event.type === "queue.changed") [this.queue, this.listed] = [event.items, event.seq];
      else if (event.type === "agent.configured") this.options = event.options;
      else continue;
      this.changed.fire();
    }
    if (events.length) this.posted.fire({ type: "events", events });
    if (events.some(({ type }) => type === "history.moved")) inBackground(this.reload());
  }
}
