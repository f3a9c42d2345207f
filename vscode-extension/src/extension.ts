import * as vscode from "vscode";
import { Conversation } from "./chat/conversation";
import { ChatView } from "./chat/view";
import { chatCommands, offerFixes } from "./commands/chat";
import { answerDraft, draftCommands } from "./commands/drafts";
import { historyCommands, importAgent } from "./commands/history";
import { inlineEdit } from "./commands/inlineEdit";
import { modeCommands } from "./commands/modes";
import { countUnreviewed, netChangeCommands, verdictCommands } from "./commands/netChange";
import { optionCommands } from "./commands/options";
import { recordCommands } from "./commands/records";
import { onAgent, type Services } from "./commands/services";
import { Talk } from "./commands/talk";
import { teamCommands } from "./commands/team";
import { turnCommands } from "./commands/turn";
import { undoCommands } from "./commands/undo";
import { Agents } from "./daemon/agents";
import { Approvals } from "./daemon/approvals";
import { Connection } from "./daemon/connection";
import type { Daemon } from "./daemon/daemon";
import { Projects } from "./daemon/projects";
import { forwardDiagnostics } from "./editor/diagnostics";
import { helpInProfiles } from "./editor/profileHelp";
import { answerRequests } from "./editor/requests";
import { Afterwards } from "./review/afterwards";
import { Reviews } from "./review/reviews";
import { onSettingsChange } from "./settings";
import { Installation } from "./setup/installation";
import { Keys } from "./setup/keys";
import { offerLeftBehind } from "./setup/leftBehind";
import { modelCommands } from "./setup/models";
import { offerTrust, projectCommands } from "./setup/project";
import { batched, log, registerCommands } from "./ui";
import { AgentTree } from "./views/agents";
import { showStatus } from "./views/statusBar";
import { TaskTree } from "./views/tasks";
import { TriggerTree } from "./views/triggers";

let active: Connection | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const installation = new Installation(context);
  const keys = new Keys(context.secrets);
  const connection = (active = new Connection(installation, keys));
  const daemon: Daemon = {
    connection,
    agents: new Agents(connection),
    approvals: new Approvals(connection),
    projects: new Projects(connection),
  };
  const conversation = new Conversation(daemon, context.workspaceState);
  const reviews = new Reviews(context.globalStorageUri, daemon.approvals, (...answer) =>
    answerDraft(services, ...answer),
  );
  const dist = vscode.Uri.joinPath(context.extensionUri, "dist");
  const chat = new ChatView(dist, daemon, conversation, reviews);
  const afterwards = new Afterwards(connection);
  const services: Services = { ...daemon, conversation, chat, reviews, afterwards };
  const talk = new Talk(services);
  const agentTree = new AgentTree(daemon.agents);
  const triggers = new TriggerTree(connection);
  const reconnect = batched(300, () => void connection.restart());

  answerRequests(connection);
  context.subscriptions.push(
    reviews,
    chat,
    talk,
    showStatus(daemon),
    offerTrust(daemon),
    offerFixes(services),
    offerLeftBehind(daemon),
    afterwards.register(),
    countUnreviewed(services),
    agentTree,
    forwardDiagnostics(connection),
    ...helpInProfiles(context),
    vscode.window.registerTreeDataProvider("agentls.agents", agentTree),
    vscode.window.registerTreeDataProvider("agentls.tasks", new TaskTree(daemon, conversation)),
    vscode.window.registerTreeDataProvider("agentls.triggers", triggers),
    onSettingsChange(
      ["path", "args", "env", "model", "runTriggers", "shareDiagnostics"],
      reconnect,
    ),
    context.secrets.onDidChange(reconnect),
    vscode.workspace.onDidChangeWorkspaceFolders(reconnect),
    ...registerCommands({
      ...chatCommands(services),
      ...optionCommands(services),
      ...modeCommands(services),
      ...recordCommands(services),
      ...onAgent(services, {
        ...turnCommands,
        ...historyCommands,
        ...undoCommands,
        ...netChangeCommands,
        ...draftCommands,
        ...teamCommands,
      }),
      ...verdictCommands(services),
      ...reviews.commands,
      ...talk.commands,
      ...triggers.commands,
      ...modelCommands(connection, keys, () => conversation.configure({ model: null })),
      ...projectCommands(daemon),
      import: () => importAgent(services),
      inlineEdit: () => inlineEdit(services),
      install: () => installation.install().then(reconnect),
      locate: () => installation.locate(),
      restart: () => connection.restart(),
      showLog: () => log.show(),
    }),
  );
  void connection.restart();
}

export function deactivate(): Promise<void> | undefined {
  return active?.stop();
}
