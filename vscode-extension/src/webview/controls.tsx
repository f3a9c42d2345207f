import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { remedyFor, wording } from "../errors";
import type { ErrorInfo } from "../protocol.gen";
import { command } from "./host";

interface Clickable {
  onClick: () => void;
  children?: ComponentChildren;
  title?: string;
}

export function Icon({ name, label }: { name: string; label?: string }) {
  const spin = name === "loading" ? " codicon-modifier-spin" : "";
  const access = label ? ({ role: "img", "aria-label": label } as const) : { "aria-hidden": true };
  return <span class={`codicon codicon-${name}${spin}`} title={label} {...access} />;
}

export function IconButton(props: { icon: string; label: string; onClick: () => void }) {
  const { icon, label, onClick } = props;
  return (
    <button
      class={`icon codicon codicon-${icon}`}
      title={label}
      aria-label={label}
      onClick={onClick}
    />
  );
}

/** The second half of a double click could land on the next approval. */
function once(onClick: () => void) {
  return (event: MouseEvent) => event.detail <= 1 && onClick();
}

export function Button({ primary, onClick, ...rest }: Clickable & { primary?: boolean }) {
  return <button class={primary ? "button primary" : "button"} onClick={once(onClick)} {...rest} />;
}

export function Link({ onClick, ...rest }: Clickable) {
  return <button class="link" onClick={once(onClick)} {...rest} />;
}

/** A row that opens. Its content exists only while it is open. */
export function Fold(props: {
  summary: ComponentChildren;
  actions?: ComponentChildren;
  openByDefault?: boolean;
  children: ComponentChildren;
}) {
  const [chosen, choose] = useState<boolean | undefined>(undefined);
  const open = chosen ?? props.openByDefault ?? false;
  return (
    <div class="fold">
      <div class="row">
        <button class="summary" aria-expanded={open} onClick={() => choose(!open)}>
          {props.summary}
          <Icon name={open ? "chevron-down" : "chevron-right"} />
        </button>
        {props.actions && <span class="actions">{props.actions}</span>}
      </div>
      {open && props.children}
    </div>
  );
}

export function Problem(props: { error: ErrorInfo; children?: ComponentChildren }) {
  const remedy = remedyFor(props.error);
  const level = props.error.kind === "limit" ? "warning" : "error";
  return (
    <div class={`problem ${level}`} role="alert">
      <div class="note">
        <Icon name={level} />
        <span>{wording(props.error)}</span>
      </div>
      <div class="buttons">
        {props.children}
        {remedy && <Button onClick={() => command(remedy.command)}>{remedy.label}</Button>}
      </div>
    </div>
  );
}
