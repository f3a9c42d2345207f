import { count } from "../format";
import { Link } from "./controls";
import { follow } from "./host";

const MAX_LINES = 400;
const KINDS: Record<string, string> = { "+": "added", "-": "removed", " ": "same" };

interface FileDiff {
  path: string;
  firstLine: number;
  lines: { kind: string; text: string }[];
}

/** Counts each hunk's lines, since a removed `-- comment` looks like a file's header. */
export function parseDiff(diff: string): FileDiff[] {
  const files: FileDiff[] = [];
  let [oldLeft, newLeft] = [0, 0];
  for (const line of diff.split("\n")) {
    const file = files.at(-1);
    const kind = KINDS[line.charAt(0)];
    const range = /^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    if (file && kind && oldLeft + newLeft > 0) {
      file.lines.push({ kind, text: line.slice(1) });
      if (kind !== "added") oldLeft--;
      if (kind !== "removed") newLeft--;
    } else if (file && range) {
      [oldLeft, newLeft] = [Number(range[1] ?? 1), Number(range[3] ?? 1)];
      if (file.lines.length) file.lines.push({ kind: "gap", text: "" });
      else file.firstLine = Number(range[2]);
    } else if (line.startsWith("--- ")) {
      files.push({ path: line.replace(/^--- (a\/)?/, ""), firstLine: 1, lines: [] });
    } else if (file && line.startsWith("+++ b/")) {
      file.path = line.slice("+++ b/".length);
    }
  }
  return files;
}

export function DiffSize({ files }: { files: FileDiff[] }) {
  const lines = files.flatMap((file) => file.lines);
  const total = (kind: string): number => lines.filter((line) => line.kind === kind).length;
  return (
    <span class="size">
      <ins>+{total("added")}</ins> <del>−{total("removed")}</del>
    </span>
  );
}

export function Diff({ files }: { files: FileDiff[] }) {
  return files.map(({ path, firstLine, lines }) => {
    const line =
      firstLine +
      Math.max(
        lines.findIndex(({ kind }) => kind !== "same"),
        0,
      );
    const shown = lines.slice(0, MAX_LINES);
    const indent = Math.min(...shown.map(({ text }) => text.search(/\S/)).filter((at) => at >= 0));
    return (
      <div class="diff">
        <div class="path">
          <Link onClick={() => follow(`${path}:${line}`)}>{path}</Link>
        </div>
        <pre class="lines" tabIndex={0}>
          {shown.map(({ kind, text }) => (
            <div class={kind}>{text.slice(indent)}</div>
          ))}
        </pre>
        {lines.length > MAX_LINES && (
          <div class="path">and {count(lines.length - MAX_LINES, "more line")}</div>
        )}
      </div>
    );
  });
}
