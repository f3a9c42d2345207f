import { useEffect, useRef, useState } from "preact/hooks";
import type { Queued } from "../protocol.gen";
import { Icon, IconButton } from "./controls";
import { command } from "./host";

function QueuedRow({ item: { itemId, kind, text } }: { item: Queued }) {
  const [isEditing, setEditing] = useState(false);
  const box = useRef<HTMLTextAreaElement>(null);
  useEffect(() => box.current?.focus(), [isEditing]);
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      command("editQueued", { itemId, text: box.current?.value.trim() });
      setEditing(false);
    } else if (event.key === "Escape") {
      setEditing(false);
    }
  };
  return (
    <li class="row">
      <Icon name={kind === "steer" ? "milestone" : "list-ordered"} />
      {isEditing ? (
        <textarea
          ref={box}
          class="box"
          aria-label="Queued message"
          defaultValue={text}
          onKeyDown={onKeyDown}
        />
      ) : (
        <span class="title" title={text}>
          {text}
        </span>
      )}
      <span class="word">{kind === "steer" ? "steer" : "follow-up"}</span>
      <span class="actions">
        <IconButton icon="edit" label="Edit Message" onClick={() => setEditing(!isEditing)} />
        <IconButton
          icon="close"
          label="Remove Message"
          onClick={() => command("removeQueued", { itemId })}
        />
      </span>
    </li>
  );
}

export function Queue({ items }: { items: Queued[] }) {
  if (!items.length) return null;
  return (
    <ul class="queue" aria-label="Queued messages">
      {items.map((item) => (
        <QueuedRow key={item.itemId} item={item} />
      ))}
    </ul>
  );
}
