// A review keeps no list of decisions. Accepting a hunk copies it to the left text, refusing one
// takes it out of the right text, and the answer is read from the right text. So the editor's own
// undo, its "Revert Block" arrow and plain typing all just work.

import { diffArrays } from "diff";
import type { FileChange, Hunk } from "../protocol.gen";

const DIFF_TIMEOUT_MS = 500;

/** Lines that differ between the two sides. Starts count from 0. */
export interface Block {
  leftStart: number;
  left: string[];
  rightStart: number;
  right: string[];
}

function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

export function replaceLines(text: string, start: number, old: string[], next: string[]): string {
  const lines = linesOf(text);
  return [...lines.slice(0, start), ...next, ...lines.slice(start + old.length)].join("");
}

/** The hunks that turn the old text into `text`; undefined if no choice of them does. */
export function hunksIn(change: FileChange, text: string): Hunk[] | undefined {
  const old = linesOf(change.oldText ?? "");
  // By how much of `text` is explained so far, the hunks that explain it.
  let ways = new Map<number, Hunk[]>([[0, []]]);
  let done = 0;
  for (const hunk of change.hunks) {
    const context = old.slice(done, hunk.oldStart - 1).join("");
    const next = new Map<number, Hunk[]>();
    for (const [offset, taken] of ways) {
      const [kept, changed] = [context + hunk.oldText, context + hunk.newText];
      if (text.startsWith(kept, offset)) next.set(offset + kept.length, taken);
      if (text.startsWith(changed, offset)) next.set(offset + changed.length, [...taken, hunk]);
    }
    ways = next;
    done = hunk.oldStart - 1 + linesOf(hunk.oldText).length;
  }
  const rest = old.slice(done).join("");
  return text.endsWith(rest) ? ways.get(text.length - rest.length) : undefined;
}

/** The daemon's own hunks while both sides consist of them, and else a fresh diff. */
export function blocksBetween(change: FileChange, left: string, right: string): Block[] {
  const [inLeft, inRight] = [hunksIn(change, left), hunksIn(change, right)];
  if (!inLeft || !inRight) return diffBlocks(linesOf(left), linesOf(right));
  const blocks: Block[] = [];
  let [leftShift, rightShift] = [0, 0];
  for (const hunk of change.hunks) {
    const side = (taken: Hunk[]): string[] =>
      linesOf(taken.includes(hunk) ? hunk.newText : hunk.oldText);
    const block = {
      leftStart: hunk.oldStart - 1 + leftShift,
      left: side(inLeft),
      rightStart: hunk.oldStart - 1 + rightShift,
      right: side(inRight),
    };
    if (inLeft.includes(hunk) !== inRight.includes(hunk)) blocks.push(block);
    leftShift += block.left.length - linesOf(hunk.oldText).length;
    rightShift += block.right.length - linesOf(hunk.oldText).length;
  }
  return blocks;
}

function diffBlocks(left: string[], right: string[]): Block[] {
  const parts = diffArrays(left, right, { timeout: DIFF_TIMEOUT_MS });
  if (!parts) return [{ leftStart: 0, left, rightStart: 0, right }];
  const blocks: Block[] = [];
  let open: Block | undefined;
  let [leftStart, rightStart] = [0, 0];
  for (const { added, removed, value } of parts) {
    if (added || removed) {
      if (!open) blocks.push((open = { leftStart, left: [], rightStart, right: [] }));
      open[added ? "right" : "left"] = value;
    } else {
      open = undefined;
    }
    if (!added) leftStart += value.length;
    if (!removed) rightStart += value.length;
  }
  return blocks;
}
