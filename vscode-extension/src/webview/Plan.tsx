import type { ToolStarted } from "../protocol.gen";
import { Icon } from "./controls";

interface Step {
  step: string;
  status: string;
}

const ICONS: Record<string, string> = { completed: "pass-filled", in_progress: "arrow-right" };

/** The checklist of an `update_plan` call. The arguments are as the model wrote them. */
export function stepsOf({ tool, args }: ToolStarted): Step[] {
  const steps = tool === "update_plan" && Array.isArray(args.plan) ? (args.plan as Step[]) : [];
  return steps.filter((each) => typeof each?.step === "string");
}

export function Plan({ steps }: { steps: Step[] }) {
  return (
    <div class="plan" role="list">
      {steps.map(({ step, status }, index) => (
        <div key={index} class={status === "completed" ? "note muted" : "note"} role="listitem">
          <Icon name={ICONS[status] ?? "circle-large-outline"} />
          <span>{step}</span>
        </div>
      ))}
    </div>
  );
}
