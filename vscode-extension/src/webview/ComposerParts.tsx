import type { Attachment, ChatState } from "../chat/messages";
import type { Block } from "../protocol.gen";
import { Icon, IconButton } from "./controls";
import { command, follow } from "./host";

const ICONS: Record<Block["type"], string> = {
  text: "note",
  file: "file",
  image: "file-media",
  document: "file-pdf",
  url: "globe",
  cursor: "location",
  diagnostics: "warning",
};

export function Chips(props: {
  attached: Attachment[];
  offered?: Attachment;
  onAdd?: (attachment: Attachment) => void;
  onRemove: (attachment: Attachment) => void;
}) {
  const { attached, offered, onAdd, onRemove } = props;
  if (!attached.length && !offered) return null;
  return (
    <div class="chips">
      {attached.map((each) => (
        <span class="chip" title={each.label}>
          <Icon name={ICONS[each.block.type]} />
          <span class="title">{each.label}</span>
          <IconButton icon="close" label={`Remove ${each.label}`} onClick={() => onRemove(each)} />
        </span>
      ))}
      {offered && (
        <button
          class="chip offered"
          aria-label={`Attach ${offered.label}`}
          onClick={() => onAdd?.(offered)}
        >
          <Icon name="add" />
          <span class="title">{offered.label}</span>
        </button>
      )}
    </div>
  );
}

/** What is attached to a message that has left the input box. */
export function SentChips({ names = [] }: { names?: string[] }) {
  if (!names.length) return null;
  return (
    <div class="chips">
      {names.map((name) => (
        <button class="chip" title={name} onClick={() => follow(name)}>
          <span class="title">{name}</span>
        </button>
      ))}
    </div>
  );
}

function Picker({ name, value, opens }: { name: string; value: string; opens: string }) {
  const label = `${name}: ${value}`;
  return (
    <button
      class={`picker ${opens}`}
      title={label}
      aria-label={label}
      onClick={() => command(opens)}
    >
      <span class="title">{value}</span>
      <Icon name="chevron-down" />
    </button>
  );
}

export function Pickers({
  state: { profile, mode, model, effort, folder, agent },
}: {
  state: ChatState;
}) {
  return (
    <>
      {folder && !agent && <Picker name="Folder" value={folder} opens="chooseFolder" />}
      <Picker name="Mode (Shift+Tab)" value={mode ?? "read-only"} opens="chooseMode" />
      <Picker name="Profile" value={profile} opens="chooseProfile" />
      <Picker name="Model" value={model?.replace(/^[\w-]+:/, "") ?? "none"} opens="chooseModel" />
      {effort && <Picker name="Effort" value={effort} opens="chooseEffort" />}
    </>
  );
}
