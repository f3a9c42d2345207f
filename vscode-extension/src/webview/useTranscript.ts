import { useRef, useState } from "preact/hooks";
import { useMessages } from "./host";
import { apply, type Turn } from "./transcript";

const MIN_PAUSE_MS = 30;
/** Drawing may take one part of the time to this many that are left for typing. */
const PAUSE_FACTOR = 4;

export interface Transcript {
  agentId?: string;
  turns: Turn[];
  earlierTurns: number;
}

/** The transcript, redrawn less often the more that drawing it costs. */
export function useTranscript(): Transcript {
  const [shown, show] = useState<Transcript>({ turns: [], earlierTurns: 0 });
  const latest = useRef(shown);
  const isResting = useRef(false);

  const draw = (): void => {
    const drawn = latest.current;
    const start = performance.now();
    isResting.current = true;
    show(drawn);
    setTimeout(() => {
      const pause = Math.max(MIN_PAUSE_MS, (performance.now() - start) * PAUSE_FACTOR);
      setTimeout(
        () => {
          isResting.current = false;
          if (latest.current !== drawn) draw();
        },
        Math.min(pause, 1000),
      );
    });
  };

  useMessages((message) => {
    if (message.type === "reset") {
      const { agentId, events, earlierTurns } = message;
      latest.current = { agentId, earlierTurns, turns: events.reduce(apply, []) };
      show(latest.current);
    } else if (message.type === "events") {
      const turns = message.events.reduce(apply, latest.current.turns);
      latest.current = { ...latest.current, turns };
      if (!isResting.current) draw();
    }
  });
  return shown;
}
