import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { errorInfo } from "../errors";
import { log } from "../ui";
import type { Progress } from "./review";

const KEEP_MS = 30 * 86_400_000;

function fileName(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}

/** Unanswered reviews, a file for each. Written at once, since a reload gives no warning. */
export class KeptReviews {
  private readonly folder: string;

  constructor(storage: string, workspace: string) {
    this.folder = join(storage, "reviews", fileName(workspace));
  }

  load(): Progress[] {
    const names = fs.existsSync(this.folder) ? fs.readdirSync(this.folder) : [];
    return names.flatMap((name) => {
      const path = join(this.folder, name);
      try {
        if (fs.statSync(path).mtimeMs > Date.now() - KEEP_MS) {
          return [JSON.parse(fs.readFileSync(path, "utf8")) as Progress];
        }
      } catch (error) {
        log.warn(`A review could not be restored: ${errorInfo(error).message}`);
      }
      fs.rmSync(path, { force: true });
      return [];
    });
  }

  keep(progress: Progress): void {
    try {
      fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      fs.writeFileSync(this.path(progress.proposal.id), JSON.stringify(progress), { mode: 0o600 });
    } catch (error) {
      log.warn(`This review will not outlast a reload: ${errorInfo(error).message}`);
    }
  }

  drop(id: string): void {
    fs.rmSync(this.path(id), { force: true });
  }

  private path(id: string): string {
    return join(this.folder, `${fileName(id)}.json`);
  }
}
