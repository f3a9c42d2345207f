import * as vscode from "vscode";
import {
  CloseAction,
  ErrorAction,
  type InitializeParams,
  LanguageClient,
  RevealOutputChannelOn,
  State,
} from "vscode-languageclient/node";
import { errorInfo, failure } from "../errors";
import type {
  ClientNotifications,
  ClientRequests,
  DaemonNotifications,
  DaemonRequests,
  NativeOptions,
} from "../protocol.gen";
import { setting } from "../settings";
import type { Installation } from "../setup/installation";
import type { Keys } from "../setup/keys";
import { inBackground, log, run } from "../ui";
import type { Link } from "./link";

const STEADY_MS = 30_000;
const NOTIFICATIONS: (keyof DaemonNotifications)[] = [
  "agent/event",
  "agent/changed",
  "approval/changed",
  "trigger/changed",
  "finding/changed",
  "profile/changed",
  "connection/restored",
];

class NativeClient extends LanguageClient {
  protected override fillInitializeParams(params: InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = { agentls: true };
    // Our own status bar item shows running turns.
    delete params.capabilities.window?.workDoneProgress;
  }

  /** Failures are shown in the chat and the status bar, beside their fix. */
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

/** The daemon's methods, typed, over a language client that may be replaced at any time. */
export class Connection {
  link: Link = { state: "starting" };
  private client?: NativeClient;
  private starting = Promise.resolve();
  private readonly handlers = new Map<string, (params: never) => Promise<unknown>>();
  private readonly notified = new vscode.EventEmitter<{ method: string; params: unknown }>();
  private readonly linkChanged = new vscode.EventEmitter<void>();
  private readonly ready = new vscode.EventEmitter<void>();
  readonly onDidChangeLink = this.linkChanged.event;
  /** A daemon was reached, perhaps another one: whatever was fetched before is stale. */
  readonly onReady = this.ready.event;

  constructor(
    private readonly installation: Installation,
    private readonly keys: Keys,
  ) {
    this.on("connection/restored", () => this.ready.fire());
  }

  async call<M extends keyof ClientRequests>(
    method: M,
    params: ClientRequests[M]["params"],
  ): Promise<ClientRequests[M]["result"]> {
    await this.starting;
    const client = this.client;
    if (!client?.isRunning()) {
      throw failure("disconnected", this.link.message ?? "agentls is not connected.");
    }
    try {
      return await client.sendRequest(method, params);
    } catch (error) {
      throw client.isRunning() ? error : failure("disconnected", "The connection was closed.");
    }
  }

  notify<M extends keyof ClientNotifications>(method: M, params: ClientNotifications[M]): void {
    if (this.client?.isRunning()) inBackground(this.client.sendNotification(method, params));
  }

  on<M extends keyof DaemonNotifications>(
    method: M,
    listener: (params: DaemonNotifications[M]) => void,
  ): vscode.Disposable {
    return this.notified.event((message) => {
      if (message.method === method) listener(message.params as DaemonNotifications[M]);
    });
  }

  /** Call this before the first `restart`. */
  answer<M extends keyof DaemonRequests>(
    method: M,
    handler: (params: DaemonRequests[M]["params"]) => Promise<DaemonRequests[M]["result"]>,
  ): void {
    this.handlers.set(method, handler);
  }

  /** The diagnostics that this server itself published. */
  ownDiagnostics(uri: vscode.Uri): readonly vscode.Diagnostic[] {
    return this.client?.diagnostics?.get(uri) ?? [];
  }

  /** Turns live in the daemon, so they go on meanwhile. */
  restart(): Promise<void> {
    this.starting = this.starting.then(async () => {
      this.setLink({ state: "starting" });
      await this.stop();
      this.setLink(await this.start());
      if (this.link.state === "ready") this.ready.fire();
    });
    return this.starting;
  }

  /** For running another of its commands as this editor. */
  async program(): Promise<{ command: string; env: NodeJS.ProcessEnv }> {
    const command = await this.installation.find();
    if (!command) throw failure("disconnected", this.installation.whyMissing());
    return { command, env: await this.environment() };
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error) => log.warn(errorInfo(error).message));
  }

  private async start(): Promise<Link> {
    if (!vscode.workspace.workspaceFolders?.length) {
      return { state: "noFolder", message: "Open a folder for agents to work in." };
    }
    try {
      const command = await this.installation.find();
      if (!command) return { state: "missing", message: this.installation.whyMissing() };
      const client = this.createClient(command, await this.environment());
      await client.start();
      this.client = client;
      this.watch(client);
      return { state: "ready" };
    } catch (error) {
      return { state: "failed", message: errorInfo(error).message };
    }
  }

  private async environment(): Promise<NodeJS.ProcessEnv> {
    const model = setting("model").trim();
    return {
      ...process.env,
      ...setting("env"),
      ...(await this.keys.environment()),
      ...(model && { AGENTLS_MODEL: model }),
    };
  }

  private createClient(command: string, env: NodeJS.ProcessEnv): NativeClient {
    const initializationOptions: NativeOptions = {
      save: true,
      navigation: true,
      diagnostics: setting("shareDiagnostics"),
      triggers: setting("runTriggers"),
    };
    const client = new NativeClient(
      "agentls",
      "agentls",
      { command, args: ["serve", ...setting("args")], options: { env } },
      {
        documentSelector: [{ scheme: "file" }],
        initializationOptions,
        outputChannel: log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        middleware: {
          // The daemon would answer in a hover, as it does for an editor with no chat.
          executeCommand: (name, args, next): unknown =>
            name === "agentls.finding.explain" ? run("explainFinding", args[0]) : next(name, args),
        },
        initializationFailedHandler: () => false,
        errorHandler: {
          error: () => ({ action: ErrorAction.Continue, handled: true }),
          closed: () => ({ action: CloseAction.DoNotRestart, handled: true }),
        },
      },
    );
    for (const method of NOTIFICATIONS) {
      client.onNotification(method, (params: unknown) => this.notified.fire({ method, params }));
    }
    for (const [method, handler] of this.handlers) client.onRequest(method, handler);
    return client;
  }

  /** `agentls serve` outlasts the daemon by itself. This is for its own death. */
  private watch(client: NativeClient): void {
    const startedAt = Date.now();
    client.onDidChangeState(({ newState }) => {
      if (newState !== State.Stopped || client !== this.client) return;
      if (Date.now() - startedAt > STEADY_MS) void this.restart();
      else this.setLink({ state: "failed", message: "agentls stopped soon after it started." });
    });
  }

  private setLink(link: Link): void {
    this.link = link;
    this.linkChanged.fire();
  }
}
