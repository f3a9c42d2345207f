import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Attachment, ChatState } from "../chat/messages";
import { errorInfo } from "../errors";
import type { CommandInfo, ErrorInfo, McpResource } from "../protocol.gen";
import { Button, IconButton, Problem } from "./controls";
import { Chips, Pickers } from "./ComposerParts";
import { command, host, useMessages } from "./host";
import { attachPasted } from "./pasted";
import {
  commandIn,
  mentionAt,
  mentionsIn,
  suggestCommands,
  suggestFile,
  suggestResource,
  type Suggestion,
} from "./suggestions";

const SAVE_DELAY_MS = 200;
const OTHER = { steer: "followUp", followUp: "steer" } as const;
const BUSY_HINTS = {
  steer: "Enter steers, Alt+Enter queues a follow-up",
  followUp: "Enter queues a follow-up, Alt+Enter steers",
};

function keyOf({ block }: Attachment): string {
  return JSON.stringify(block);
}

function merged(...all: Attachment[]): Attachment[] {
  return [...new Map(all.map((each) => [keyOf(each), each])).values()];
}

interface Props {
  state: ChatState;
  isBusy: boolean;
  /** Earlier prompts, which the Up key recalls. */
  history: string[];
  onSend: () => void;
}

export function Composer({ state, isBusy, history, onSend }: Props) {
  const box = useRef<HTMLTextAreaElement>(null);
  const chosen = useRef(new Set<string>());
  const [text, setText] = useState(host.getState()?.text ?? "");
  const [attachments, setAttachments] = useState<Attachment[]>(host.getState()?.attachments ?? []);
  const [error, setError] = useState<ErrorInfo | undefined>(undefined);
  const [dismissed, dismiss] = useState("");
  const [mention, setMention] = useState<string | undefined>(undefined);
  const [files, setFiles] = useState<Attachment[]>([]);
  const [resources, setResources] = useState<McpResource[]>([]);
  const [listed, setListed] = useState<CommandInfo[]>([]);
  /** The highlighted suggestion; -1 once Escape has closed the list. */
  const [choice, setChoice] = useState(0);

  const { context, whileBusy } = state;
  const automatic = context?.automatic && keyOf(context) !== dismissed ? [context] : [];
  const attached = merged(...attachments, ...automatic);
  const offered =
    mention === undefined
      ? suggestCommands(text, Boolean(state.agent), listed)
      : [...files.map(suggestFile), ...resources.map(suggestResource)];
  const suggestions = choice < 0 ? [] : offered;
  const attach = (...more: Attachment[]): void => setAttachments((now) => merged(...now, ...more));

  useEffect(() => {
    // An image is too much to save at every key.
    const delay = attachments.some(({ block }) => "data" in block) ? SAVE_DELAY_MS : 0;
    const timer = setTimeout(() => host.setState({ text, attachments }), delay);
    return () => clearTimeout(timer);
  }, [text, attachments]);
  useEffect(() => dismiss(""), [context && keyOf(context)]);
  useEffect(() => setError(undefined), [state.link.state, state.model, state.wantsTrust]);
  useEffect(() => {
    if (mention === undefined) setFiles([]);
    else host.postMessage({ type: "findFiles", query: mention });
    setResources([]);
    if (mention) host.postMessage({ type: "findResources", query: mention });
  }, [mention]);
  useEffect(() => {
    if (text.startsWith("/")) host.postMessage({ type: "listCommands" });
  }, [text.startsWith("/")]);
  useLayoutEffect(() => {
    document.getElementById(`suggestion-${choice}`)?.scrollIntoView({ block: "nearest" });
  }, [choice]);
  useMessages((message) => {
    if (message.type === "attach") attach(...message.attachments);
    if (message.type === "files" && message.query === mention) setFiles(message.files);
    if (message.type === "resources" && message.query === mention) setResources(message.resources);
    if (message.type === "commands") setListed(message.commands);
    if (message.type === "restore") {
      setText((now) => [message.draft.text, now].filter(Boolean).join("\n"));
      attach(...message.draft.attachments);
      setError(message.error);
    }
  });

  const type = (next: string, caret = next.length): void => {
    setText(next);
    setMention(mentionAt(next, caret));
    setChoice(0);
  };

  const run = (name: string, given?: string): void => {
    type("");
    setError(undefined);
    command(name, { text: given });
  };

  const send = (mode: typeof whileBusy): void => {
    if (!text.trim() && !attachments.length) return;
    try {
      const typed = commandIn(text);
      if (typed) return run(typed.command, typed.text);
    } catch (problem) {
      return setError(errorInfo(problem));
    }
    // One that was chosen from the list has had its chip, which the user may have removed.
    const mentions = mentionsIn(text).filter((name) => !chosen.current.has(name));
    const draft = { text, attachments: attached };
    host.postMessage({ type: "send", draft, mentions, whileBusy: mode });
    chosen.current.clear();
    type("");
    setAttachments([]);
    setError(undefined);
    onSend();
  };

  const accept = (suggestion: Suggestion): void => {
    const input = box.current;
    if (suggestion.command) {
      run(suggestion.command);
    } else if (suggestion.text) {
      type(suggestion.text);
    } else if (suggestion.mention && input) {
      const caret = input.selectionStart;
      const start = text.lastIndexOf("@", caret - 1) + 1;
      input.setRangeText(`${suggestion.mention} `, start, caret, "end");
      type(input.value, input.selectionStart);
      if (suggestion.file) attach(suggestion.file);
      chosen.current.add(suggestion.mention);
    }
    input?.focus();
  };

  const onKeyDown = (event: KeyboardEvent): void => {
    const { key, shiftKey, altKey, isComposing } = event;
    const step = key === "ArrowUp" ? -1 : key === "ArrowDown" ? 1 : 0;
    const recalled = text ? history.lastIndexOf(text) : history.length;
    const suggestion = suggestions[choice];
    if (isComposing || (shiftKey && key !== "Tab")) return;
    if (shiftKey) command("cycleMode");
    else if (suggestion && step)
      setChoice((choice + step + suggestions.length) % suggestions.length);
    else if (key === "Enter" && suggestion?.text && suggestion.label === text)
      send(altKey ? OTHER[whileBusy] : whileBusy);
    else if (suggestion && (key === "Enter" || key === "Tab")) accept(suggestion);
    else if (suggestion && key === "Escape") setChoice(-1);
    else if (key === "Enter") send(altKey ? OTHER[whileBusy] : whileBusy);
    else if (key === "Escape" && isBusy) command("stop");
    else if (step && recalled >= 0 && recalled + step >= 0 && !text.includes("\n")) {
      setText(history[recalled + step] ?? "");
    } else return;
    event.preventDefault();
  };

  const receive = (event: Event, data: DataTransfer | null): void => {
    const uris = data?.getData("application/vnd.code.uri-list");
    if (!uris && !data?.files.length) return;
    event.preventDefault();
    if (uris) return host.postMessage({ type: "drop", uris: uris.split(/\r?\n/).filter(Boolean) });
    for (const file of Array.from(data?.files ?? [])) {
      attachPasted(file).then(attach, (problem) => setError(errorInfo(problem)));
    }
  };

  const remove = (attachment: Attachment): void => {
    if (context && keyOf(context) === keyOf(attachment)) dismiss(keyOf(context));
    setAttachments(attachments.filter((each) => keyOf(each) !== keyOf(attachment)));
  };

  return (
    <>
      {error && (
        <Problem error={error}>
          <Button onClick={() => setError(undefined)}>Dismiss</Button>
        </Problem>
      )}
      <div
        class="composer"
        onDragOver={(event) => event.preventDefault()}
        onDrop={(event) => receive(event, event.dataTransfer)}
      >
        {suggestions.length > 0 && (
          <ul class="suggestions" id="suggestions" role="listbox">
            {suggestions.map((each, index) => (
              <li
                id={`suggestion-${index}`}
                role="option"
                aria-selected={index === choice}
                onClick={() => accept(each)}
              >
                <span>{each.label}</span>
                <span class="title word">{each.detail}</span>
              </li>
            ))}
          </ul>
        )}
        <Chips
          attached={attached}
          offered={
            context && !attached.some((each) => keyOf(each) === keyOf(context))
              ? context
              : undefined
          }
          onAdd={attach}
          onRemove={remove}
        />
        <textarea
          id="message"
          ref={box}
          rows={2}
          value={text}
          aria-label="Message"
          aria-controls="suggestions"
          aria-activedescendant={suggestions.length ? `suggestion-${choice}` : undefined}
          placeholder={isBusy ? BUSY_HINTS[whileBusy] : "Ask, @ for files, / for commands"}
          onInput={({ currentTarget }) => type(currentTarget.value, currentTarget.selectionStart)}
          onKeyDown={onKeyDown}
          onPaste={(event) => receive(event, event.clipboardData)}
        />
        <div class="row">
          <IconButton icon="attach" label="Attach" onClick={() => command("attach")} />
          <Pickers state={state} />
          <span class="actions">
            {isBusy && (
              <IconButton
                icon="stop-circle"
                label="Stop (Escape)"
                onClick={() => command("stop")}
              />
            )}
            {(!isBusy || text) && (
              <IconButton
                icon="send"
                label="Send (Enter)"
                onClick={() => {
                  const offer = suggestions[choice];
                  if (offer?.command) accept(offer);
                  else send(whileBusy);
                }}
              />
            )}
          </span>
        </div>
      </div>
    </>
  );
}
