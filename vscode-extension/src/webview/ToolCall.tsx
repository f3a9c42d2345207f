import { useMemo } from "preact/hooks";
import type { ToolKind, ToolStatus } from "../protocol.gen";
import { Fold, Icon, IconButton } from "./controls";
import { Diff, DiffSize, parseDiff } from "./Diff";
import { follow } from "./host";
import { Picture } from "./Picture";
import { Plan, stepsOf } from "./Plan";
import type { Call } from "./transcript";

const ICONS: Record<ToolKind, string> = {
  read: "search",
  edit: "edit",
  command: "terminal",
  network: "globe",
  mcp: "plug",
  other: "tools",
};
const OUTCOMES: Record<Exclude<ToolStatus, "ok">, [icon: string, word: string]> = {
  error: ["error", "failed"],
  denied: ["circle-slash", "denied"],
  interrupted: ["debug-stop", "interrupted"],
  not_started: ["circle-slash", "not run"],
  unknown: ["question", "outcome unknown"],
};
// eslint-disable-next-line no-control-regex
const COLOUR_CODES = /\u001b\[[\d;?]*[a-zA-Z]/g;

function stateOf({ start, end, waiting }: Call, isLive: boolean): [icon: string, word?: string] {
  if (end) return end.status === "ok" ? [ICONS[start.kind]] : OUTCOMES[end.status];
  if (waiting) return ["bell-dot", "waiting"];
  return isLive ? ["loading"] : OUTCOMES.interrupted;
}

export function ToolCall({ call, isLive }: { call: Call; isLive: boolean }) {
  const { start, live, end } = call;
  const [icon, word] = stateOf(call, isLive);
  const files = useMemo(() => parseDiff(end?.diff ?? ""), [end]);
  const output = (end?.output ?? live).replace(COLOUR_CODES, "").trimEnd();
  const draws = start.tool === "generate_image";
  // Its references come first.
  const uri = start.uris?.at(draws ? -1 : 0);
  const showsArgs = start.kind !== "read" && !files.length;
  const args = start.kind === "command" ? start.args.command : undefined;
  const steps = end?.status === "ok" ? stepsOf(start) : [];
  if (steps.length) return <Plan steps={steps} />;
  const fold = (
    <Fold
      openByDefault={!end && Boolean(live)}
      summary={
        <>
          <Icon name={icon} />
          <span class="title" title={start.title}>
            {start.title}
          </span>
          {word && <span class="word">{word}</span>}
          {files.length > 0 && <DiffSize files={files} />}
        </>
      }
      actions={
        uri && <IconButton icon="go-to-file" label="Open File" onClick={() => follow(uri)} />
      }
    >
      {showsArgs && (
        <pre class="box" tabIndex={0}>
          {typeof args === "string" ? `$ ${args}` : JSON.stringify(start.args, null, 2)}
        </pre>
      )}
      <Diff files={files} />
      {output && !(start.kind === "edit" && files.length) && (
        <div class={start.kind === "command" ? "box output tail" : "box output"} tabIndex={0}>
          <pre>{output}</pre>
        </div>
      )}
    </Fold>
  );
  if (!draws || !uri || end?.status !== "ok") return fold;
  return (
    <>
      {fold}
      <Picture uri={uri} about={start.title} />
    </>
  );
}
