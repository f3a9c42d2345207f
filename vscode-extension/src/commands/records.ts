// What was spent, what was allowed for good, and what still runs.

import * as vscode from "vscode";
import { count, joined, spent, titleOf, usageDetail } from "../format";
import { type Commands, inform } from "../ui";
import { manageJobs } from "./jobs";
import { manageServers } from "./mcp";
import type { Services } from "./services";

const GROUPINGS = ["day", "model", "agent", "trigger"] as const;

async function showUsage({ connection, agents }: Services): Promise<void> {
  const groupings = GROUPINGS.map((by) => ({ label: `By ${by}`, by }));
  const by = (await vscode.window.showQuickPick(groupings, { title: "Usage" }))?.by;
  if (!by) return;
  const { rows, total } = await connection.call("usage/report", { by });
  const items = [{ key: "Total", usage: total }, ...rows].map(({ key, usage }) => {
    const agent = agents.get(key);
    return {
      label: agent ? titleOf(agent) : key || "(none)",
      description: spent(usage),
      detail: usageDetail(usage),
    };
  });
  await vscode.window.showQuickPick(items, { title: `Usage by ${by}` });
}

async function manageGrants({ connection, agents }: Services): Promise<void> {
  const { grants } = await connection.call("grant/list", {});
  if (!grants.length) return void inform("No approval is remembered.");
  const items = grants.map(({ grantId, tool, path, command, host, scope, agentId }) => {
    const agent = agents.get(agentId);
    return {
      label: joined(tool, path, command, host),
      description: scope === "agent" && agent ? `for ${titleOf(agent)}` : `for the ${scope}`,
      grantId,
    };
  });
  const options = { title: "Select the approvals to forget", canPickMany: true } as const;
  const chosen = await vscode.window.showQuickPick(items, options);
  if (!chosen?.length) return;
  for (const { grantId } of chosen) await connection.call("grant/revoke", { grantId });
  vscode.window.setStatusBarMessage(`Forgot ${count(chosen.length, "approval")}`, 5000);
}

export function recordCommands(services: Services): Commands {
  return {
    usage: () => showUsage(services),
    grants: () => manageGrants(services),
    mcp: () => manageServers(services),
    jobs: () => manageJobs(services),
  };
}
