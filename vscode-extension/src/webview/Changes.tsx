// Under a turn: its net change to files as the daemon knows it, with undo and redo.

import { useEffect, useState } from "preact/hooks";
import { count } from "../format";
import type { FileProblem, NetChange, TurnEnded } from "../protocol.gen";
import { Fold, Icon, IconButton, Link } from "./controls";
import { Diff, DiffSize, parseDiff } from "./Diff";
import { command, follow, useMessages } from "./host";
import type { Turn } from "./transcript";

const MAX_FILES = 100;
const KINDS = { create: "created", edit: "changed", delete: "deleted", move: "moved" };

function mayHaveChanged({ items }: Turn): boolean {
  return items.some((item) =>
    item.kind === "call" ? item.start.kind !== "read" : item.kind === "note" && item.agentId,
  );
}

function useNetChange(turn: Turn, { agentId, turnId }: TurnEnded) {
  const [change, setChange] = useState<NetChange | undefined>(undefined);
  useMessages((message) => {
    if (message.type === "changes" && message.turnId === turnId) setChange(message.change);
  });
  useEffect(() => {
    if (mayHaveChanged(turn)) command("loadChanges", { agentId, turnId });
  }, [turnId, turn.reverts]);
  return change;
}

function label({ changes, reverted, partlyReverted, uncaptured, unclear }: NetChange): string {
  const total = new Set([...changes, ...uncaptured].map(({ path }) => path)).size;
  const files = count(total, "file");
  if (!total) return `${count(unclear.length, "file")} may have changed`;
  if (reverted.length === total) return `${files} restored`;
  if (partlyReverted.length) return "Partly restored";
  return reverted.length ? `${reverted.length} of ${total} restored` : `${files} changed`;
}

function Named({ path, reason }: FileProblem) {
  return (
    <div class="diff">
      <div class="path">
        <Link onClick={() => follow(path)}>{path}</Link> {reason}
      </div>
    </div>
  );
}

export function Changes({ turn, end, isIdle }: { turn: Turn; end: TurnEnded; isIdle: boolean }) {
  const change = useNetChange(turn, end);
  if (!change) return null;
  const { changes, reverted, partlyReverted, unclear, uncaptured } = change;
  if (!changes.length && !unclear.length && !uncaptured.length) return null;

  const files = parseDiff(change.diff);
  const withLines = new Set(files.map(({ path }) => path));
  const named = [
    ...changes.flatMap(({ path, kind }) =>
      withLines.has(path) ? [] : { path, reason: KINDS[kind] },
    ),
    ...unclear,
    ...uncaptured,
  ];
  const unlisted = [files, named].reduce((sum, list) => sum + list.slice(MAX_FILES).length, 0);
  const canUndo = reverted.length < changes.length || unclear.length > 0 || !changes.length;
  const run = (name: string) => () => command(name, { agentId: end.agentId, turnId: end.turnId });
  const summary = (
    <>
      <Icon name="diff-multiple" />
      <span class="title">{label(change)}</span>
      {!reverted.length && files.length > 0 && <DiffSize files={files} />}
    </>
  );
  const actions = (
    <>
      {changes.length > 0 && (
        <IconButton icon="go-to-file" label="Open Changes" onClick={run("showChanges")} />
      )}
      {isIdle && reverted.length + partlyReverted.length > 0 && (
        <Link onClick={run("redo")}>Redo</Link>
      )}
      {isIdle && canUndo && <Link onClick={run("undo")}>Undo</Link>}
    </>
  );
  return (
    <div class="changes">
      <Fold summary={summary} actions={actions}>
        <Diff files={files.slice(0, MAX_FILES)} />
        {named.slice(0, MAX_FILES).map((each) => (
          <Named {...each} />
        ))}
        {unlisted > 0 && <div class="note muted">and {count(unlisted, "more file")}</div>}
      </Fold>
    </div>
  );
}
