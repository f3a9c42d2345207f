// The webview's only way out.

import { useLayoutEffect, useRef } from "preact/hooks";
import type { Draft, FromWebview, Target, ToWebview } from "../chat/messages";

declare function acquireVsCodeApi(): {
  postMessage(message: FromWebview): void;
  getState(): Partial<Draft> | undefined;
  setState(state: Draft): void;
};

export const host = acquireVsCodeApi();

export function command(name: string, target?: Target): void {
  host.postMessage({ type: "command", command: name, target });
}

export function follow(target: string): void {
  host.postMessage({ type: "follow", target });
}

export function useMessages(listener: (message: ToWebview) => void): void {
  const latest = useRef(listener);
  latest.current = listener;
  useLayoutEffect(() => {
    const receive = (event: MessageEvent<ToWebview>): void => latest.current(event.data);
    window.addEventListener("message", receive);
    return () => window.removeEventListener("message", receive);
  }, []);
}
