import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Draft } from "../chat/messages";
import type { Queued } from "../protocol.gen";
import { Chips, SentChips } from "./ComposerParts";
import { Icon, IconButton } from "./controls";
import { command, host, useMessages } from "./host";

/** The daemon holds the message for as long as this is shown. */
function Editing(props: { itemId: string; original: Draft; onDone: () => void }) {
  const { itemId, original, onDone } = props;
  const [draft, setDraft] = useState(original);
  const box = useRef<HTMLTextAreaElement>(null);
  const edited = useRef<Draft | undefined>(undefined);
  const change = (changes: Partial<Draft>): void => {
    setDraft((edited.current = { ...draft, ...changes }));
  };
  useLayoutEffect(() => {
    box.current?.focus();
    return () => host.postMessage({ type: "release", itemId, edited: edited.current });
  }, [itemId]);
  const onKeyDown = ({ key, shiftKey, isComposing }: KeyboardEvent): boolean => {
    if (key === "Escape") edited.current = undefined;
    else if (key !== "Enter" || shiftKey || isComposing) return false;
    onDone();
    return true;
  };
  return (
    <div class="editing">
      <textarea
        ref={box}
        class="box"
        aria-label="Queued message"
        value={draft.text}
        onInput={({ currentTarget }) => change({ text: currentTarget.value })}
        onKeyDown={(event) => onKeyDown(event) && event.preventDefault()}
      />
      <Chips
        attached={draft.attachments}
        onRemove={(gone) => change({ attachments: draft.attachments.filter((a) => a !== gone) })}
      />
    </div>
  );
}

function QueuedRow({ item: { itemId, kind, text, attachments } }: { item: Queued }) {
  const [held, setHeld] = useState<Draft | undefined>(undefined);
  useMessages((message) => {
    if (message.type === "held" && message.itemId === itemId) setHeld(message.draft);
  });
  const toggle = (): void =>
    held ? setHeld(undefined) : host.postMessage({ type: "hold", itemId });
  return (
    <li class="row">
      <Icon name={kind === "steer" ? "milestone" : "list-ordered"} />
      {held ? (
        <Editing itemId={itemId} original={held} onDone={toggle} />
      ) : (
        <>
          <span class="title" title={text.slice(0, 1000)}>
            {text.slice(0, 1000)}
          </span>
          <SentChips names={attachments} />
        </>
      )}
      <span class="word">{kind === "steer" ? "steer" : "follow-up"}</span>
      <span class="actions">
        <IconButton icon="edit" label="Edit Message" onClick={toggle} />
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
