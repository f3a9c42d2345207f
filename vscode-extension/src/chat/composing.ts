// A message as the input box holds it, and as the daemon does.

import type { Composed, Content, CursorBlock } from "../protocol.gen";
import type { Draft } from "./messages";

export function contentOf({ text, attachments }: Draft, cursor?: CursorBlock): Content {
  const blocks = [...attachments.map(({ block }) => block), ...(cursor ? [cursor] : [])];
  if (!blocks.length) return text;
  return text.trim() ? [{ type: "text", text }, ...blocks] : blocks;
}

export function draftOf(...messages: Composed[]): Draft {
  return {
    text: messages.flatMap(({ text }) => text || []).join("\n\n"),
    attachments: messages.flatMap(({ attachments }) =>
      attachments.map(({ name, block }) => ({ label: name, block })),
    ),
  };
}
