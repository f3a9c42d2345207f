import * as vscode from "vscode";
import type { Profiles, TrustStatus } from "../protocol.gen";
import { inBackground } from "../ui";
import type { Connection } from "./connection";

export interface Project {
  folder: vscode.WorkspaceFolder;
  configuration: Profiles;
  trust: TrustStatus;
}

export function wantsTrust({ trust }: Project): boolean {
  return trust.state === "untrusted" || trust.state === "changed";
}

/** Each open folder's profiles, models and trust. */
export class Projects {
  all: Project[] = [];
  private begun = 0;
  private shown = 0;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;

  constructor(private readonly connection: Connection) {
    connection.onReady(() => inBackground(this.reload()));
    connection.on("profile/changed", () => inBackground(this.reload()));
  }

  /** By the URI of a folder, or of the workspace that it lies in. */
  get(uri: string | undefined): Project | undefined {
    return (
      this.all.find(({ folder }) => folder.uri.toString() === uri) ??
      this.all.find(({ trust }) => trust.workspace === uri)
    );
  }

  /** Afterwards `all` is at least as new as the call, also when loads overlap. */
  async reload(): Promise<void> {
    const load = ++this.begun;
    const folders = vscode.workspace.workspaceFolders ?? [];
    const projects = await Promise.all(
      folders.map(async (folder) => {
        const workspace = folder.uri.toString();
        const configuration = await this.connection.call("profile/list", { workspace });
        const trust = await this.connection.call("trust/status", { workspace });
        return { folder, configuration, trust };
      }),
    );
    if (load < this.shown) return;
    this.shown = load;
    this.all = projects;
    this.changed.fire();
  }
}
