// Talking with the chat's agent. `agentls talk --remote` holds the microphone and the speakers.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import * as vscode from "vscode";
import { titleOf } from "../format";
import { type Commands, setContext, showError } from "../ui";
import type { Services } from "./services";

const MAX_COMPLAINT_CHARS = 2000;

export class Talk implements vscode.Disposable {
  private child?: ChildProcessWithoutNullStreams;
  private starting = false;
  /** As it was last asked for. */
  private wanted = false;
  /** As the program last reported it; undefined until it is connected. */
  private listening?: boolean;
  private readonly item = vscode.window.createStatusBarItem(
    "microphone",
    vscode.StatusBarAlignment.Left,
    Number.MAX_SAFE_INTEGER,
  );
  private readonly watching: vscode.Disposable;

  readonly commands: Commands = {
    talk: () => (this.child ? this.switchTo(!this.wanted) : this.start()),
    endTalk: () => this.end(),
  };

  constructor(private readonly services: Services) {
    this.item.name = "agentls microphone";
    this.watching = services.agents.onDidChange(() => this.show());
  }

  dispose(): void {
    this.child?.kill();
    this.watching.dispose();
    this.item.dispose();
  }

  private async start(): Promise<void> {
    if (this.starting) return;
    this.starting = true;
    try {
      const { connection, conversation, chat } = this.services;
      const agentId = conversation.agentId ?? (await conversation.create());
      const { command, env } = await connection.program();
      const cwd = vscode.Uri.parse(conversation.workspace ?? "").fsPath;
      this.follow(spawn(command, ["talk", "--remote", `--resume=${agentId}`], { cwd, env }));
      this.switchTo(true);
      await chat.focus();
    } finally {
      this.starting = false;
    }
  }

  private follow(child: ChildProcessWithoutNullStreams): void {
    let complaint = "";
    this.child = child;
    createInterface(child.stdout).on("line", (line) => {
      this.listening = line === "on";
      this.show();
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      complaint = (complaint + text).slice(-MAX_COMPLAINT_CHARS);
    });
    child.stdin.on("error", () => undefined); // Its exit says why.
    child.on("error", (error) => (complaint = error.message));
    child.on("close", (status) => {
      this.child = this.listening = undefined;
      this.show();
      if (status) showError(new Error(complaint.replace(/^[^]*^agentls: /m, "").trim()));
    });
  }

  private switchTo(on: boolean): void {
    this.wanted = on;
    this.child?.stdin.write(on ? "on\n" : "off\n");
    this.show();
  }

  /** Also those that another client began. */
  private async end(): Promise<void> {
    if (this.child) return void this.child.stdin.end();
    const { agents, connection } = this.services;
    for (const { agentId, microphone } of agents.all) {
      if (microphone !== undefined) await connection.call("talk/stop", { agentId });
    }
  }

  private show(): void {
    const { item, child } = this;
    const talking = this.services.agents.all.filter(({ microphone }) => microphone !== undefined);
    const on = this.listening === true || talking.some(({ microphone }) => microphone);
    setContext("talking", Boolean(child ?? talking.length));
    if (!child && !talking.length) return item.hide();
    const quiet = child && this.listening === undefined ? "Connecting…" : "Microphone off";
    item.text = on ? "$(mic-filled) Microphone on" : `$(mic) ${quiet}`;
    item.backgroundColor = on ? new vscode.ThemeColor("statusBarItem.errorBackground") : undefined;
    item.command = child ? "agentls.talk" : "agentls.endTalk";
    const click = child ? "Click to switch the microphone." : "Click to end the conversation.";
    item.tooltip = [...talking.map(titleOf), click].join("\n");
    item.show();
  }
}
