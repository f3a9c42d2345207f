import type * as vscode from "vscode";

const ENTRY = "keys";

/** API keys by the name of their variable. They reach the server through its environment. */
export class Keys {
  constructor(private readonly secrets: vscode.SecretStorage) {}

  async environment(): Promise<Record<string, string>> {
    return JSON.parse((await this.secrets.get(ENTRY)) ?? "{}") as Record<string, string>;
  }

  async set(variable: string, key: string | undefined): Promise<void> {
    const keys = { ...(await this.environment()), [variable]: key };
    await this.secrets.store(ENTRY, JSON.stringify(keys));
  }
}
