// A picture that an agent has made, as its file is now.

import { useEffect, useState } from "preact/hooks";
import { follow, host, useMessages } from "./host";

export function Picture({ uri, about }: { uri: string; about: string }) {
  const [source, setSource] = useState<string | undefined>(undefined);
  const load = (): void => host.postMessage({ type: "picture", uri });
  useEffect(load, [uri]);
  useMessages((message) => {
    if (message.type === "picture" && message.uri === uri) setSource(message.source);
    // An undo or a revert may have taken it away.
    if (message.type === "unreviewed") load();
  });
  return source ? (
    <img class="picture" src={source} alt={about} onClick={() => follow(uri)} />
  ) : null;
}
