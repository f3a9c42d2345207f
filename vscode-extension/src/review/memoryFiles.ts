import * as vscode from "vscode";

function refuse(): never {
  throw vscode.FileSystemError.NoPermissions();
}

/** The two sides of the open reviews. */
export class MemoryFiles implements vscode.FileSystemProvider {
  private readonly files = new Map<string, { text: string; mtime: number }>();
  private readonly changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  private clock = Date.now();
  readonly onDidChangeFile = this.changed.event;
  readonly readDirectory = refuse;
  readonly createDirectory = refuse;
  readonly rename = refuse;

  text(uri: vscode.Uri): string {
    return this.find(uri).text;
  }

  /** Older than any unsaved text that a reloaded window brings back, so that it can be saved. */
  create(uri: vscode.Uri, text: string): void {
    this.files.set(uri.toString(), { text, mtime: 1 });
  }

  /** Takes over an editor's text without its noticing a change. */
  follow(uri: vscode.Uri, text: string): void {
    this.find(uri).text = text;
  }

  set(uri: vscode.Uri, text: string): void {
    this.files.set(uri.toString(), { text, mtime: ++this.clock });
    this.changed.fire([{ type: vscode.FileChangeType.Changed, uri }]);
  }

  stat(uri: vscode.Uri): vscode.FileStat {
    const { text, mtime } = this.find(uri);
    return { type: vscode.FileType.File, ctime: 0, mtime, size: Buffer.byteLength(text) };
  }

  readFile(uri: vscode.Uri): Uint8Array {
    return Buffer.from(this.text(uri));
  }

  writeFile(uri: vscode.Uri, content: Uint8Array): void {
    this.set(uri, new TextDecoder().decode(content));
  }

  delete(uri: vscode.Uri): void {
    this.files.delete(uri.toString());
  }

  watch(): vscode.Disposable {
    return new vscode.Disposable(() => {});
  }

  private find(uri: vscode.Uri): { text: string; mtime: number } {
    const file = this.files.get(uri.toString());
    if (!file) throw vscode.FileSystemError.FileNotFound(uri);
    return file;
  }
}
