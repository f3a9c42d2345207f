// Each MCP server's state and error, and signing in to it.

import * as vscode from "vscode";
import { currentFolder } from "../editor/places";
import { count, joined } from "../format";
import type { McpServerInfo, McpServerRef } from "../protocol.gen";
import { inform, warn } from "../ui";
import type { Services } from "./services";

const ICONS = { running: "pass", needs_login: "key", failed: "error" };

function offered({ tools, prompts, resources }: McpServerInfo): string {
  return joined(count(tools, "tool"), count(prompts, "prompt"), count(resources, "resource"));
}

function busy<T>(title: string, work: Promise<T>): Thenable<T> {
  return vscode.window.withProgress(
    { location: vscode.ProgressLocation.Window, title },
    () => work,
  );
}

async function signIn({ connection }: Services, server: McpServerRef): Promise<void> {
  const { url } = await connection.call("mcp/login", server);
  void vscode.env.openExternal(vscode.Uri.parse(url));
  const { error } = await busy("Signing in", connection.call("mcp/awaitLogin", server));
  void (error ? warn(`${server.name}: ${error}`) : inform(`Signed in to ${server.name}.`));
}

export async function manageServers(services: Services): Promise<void> {
  const { connection, conversation } = services;
  const workspace = (conversation.project?.folder ?? currentFolder())?.uri.toString();
  const { servers } = await busy("Asking MCP servers", connection.call("mcp/list", { workspace }));
  if (!servers.length) return void inform("No MCP server is set up. `agentls mcp add` adds one.");
  const items = servers.map((server) => ({
    label: `$(${ICONS[server.state]}) ${server.name}`,
    description: joined(server.state.replace("_", " "), server.target, server.profile),
    detail: server.error ?? offered(server),
    server,
  }));
  const server = (await vscode.window.showQuickPick(items, { title: "MCP Servers" }))?.server;
  if (!server) return;
  const { name, state, error, remote } = server;
  if (state === "needs_login") return signIn(services, { workspace, name });
  const actions = remote ? ["Sign In", "Sign Out"] : [];
  const tell = error ? warn : inform;
  const chosen = await tell(`${name}: ${error ?? offered(server)}`, ...actions);
  if (chosen === "Sign In") await signIn(services, { workspace, name });
  else if (chosen) await connection.call("mcp/logout", { workspace, name });
}
