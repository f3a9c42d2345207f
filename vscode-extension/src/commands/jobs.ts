// The commands that agents keep running, such as a development server.

import * as vscode from "vscode";
import { shorten, titleOf } from "../format";
import { inform } from "../ui";
import type { Services } from "./services";

export async function manageJobs({ connection, agents }: Services): Promise<void> {
  const { jobs } = await connection.call("job/list", {});
  if (!jobs.length) return void inform("No job is running.");
  const items = jobs.map((job) => {
    const agent = agents.get(job.agentId);
    return {
      label: shorten(job.command, 80),
      description: agent && titleOf(agent),
      detail: job.urls.join("  "),
      job,
    };
  });
  const job = (await vscode.window.showQuickPick(items, { title: "Jobs" }))?.job;
  if (!job) return;
  const actions: { label: string; url?: string }[] = [
    ...job.urls.map((url) => ({ label: `Open ${url}`, url })),
    { label: "Stop" },
  ];
  const chosen = await vscode.window.showQuickPick(actions, { title: shorten(job.command, 80) });
  if (chosen?.url) await vscode.env.openExternal(vscode.Uri.parse(chosen.url));
  else if (chosen) await connection.call("job/stop", { agentId: job.agentId, job: job.job });
}
