import type { Agents } from "./agents";
import type { Approvals } from "./approvals";
import type { Connection } from "./connection";
import type { Projects } from "./projects";

/** The daemon, and what this window mirrors of it. */
export interface Daemon {
  connection: Connection;
  agents: Agents;
  approvals: Approvals;
  projects: Projects;
}
