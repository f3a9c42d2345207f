// What the extension and its webview say to each other.

import type { Link } from "../daemon/link";
import type {
  AgentEvent,
  AgentInfo,
  Approval,
  Block,
  CommandInfo,
  Effort,
  ErrorInfo,
  McpResource,
  Mode,
  NetChange,
  Queued,
  RespondParams,
} from "../protocol.gen";

export const MAX_ATTACHMENT_BYTES = 10 * 1024 * 1024;
export const MEDIA_TYPES: Record<string, string> = {
  png: "image/png",
  jpg: "image/jpeg",
  jpeg: "image/jpeg",
  gif: "image/gif",
  webp: "image/webp",
  pdf: "application/pdf",
};

export function pictureType(name: string): string | undefined {
  return MEDIA_TYPES[/\.(png|jpe?g|gif|webp)$/i.exec(name)?.[1]?.toLowerCase() ?? ""];
}

export interface Attachment {
  label: string;
  block: Block;
}

export interface Draft {
  text: string;
  attachments: Attachment[];
}

export type ShownApproval = Omit<Approval, "changes"> & { canReview: boolean; notes: string[] };

export interface ChatState {
  link: Link;
  /** Absent until the first message of a new chat. */
  agent?: AgentInfo;
  parent?: AgentInfo;
  profile: string;
  /** Absent for a read-only agent. */
  mode?: Mode;
  description?: string;
  model?: string;
  needsModel: boolean;
  effort?: Effort;
  /** Only in a window with several folders. */
  folder?: string;
  isDraft: boolean;
  wantsTrust: boolean;
  approvals: ShownApproval[];
  waitingElsewhere: number;
  busyDescendants: number;
  queue: Queued[];
  isSending: boolean;
  recent: AgentInfo[];
  whileBusy: "steer" | "followUp";
  /** The active editor's file or selection. */
  context?: Attachment & { automatic: boolean };
}

export type ToWebview =
  | { type: "state"; state: ChatState }
  | { type: "reset"; agentId?: string; events: AgentEvent[]; earlierTurns: number }
  | { type: "events"; events: AgentEvent[] }
  | { type: "changes"; turnId: string; change: NetChange }
  | { type: "unreviewed"; agentId: string; revision: string; files: number }
  | { type: "attach"; attachments: Attachment[] }
  | { type: "restore"; draft: Draft; error?: ErrorInfo }
  | { type: "held"; itemId: string; draft: Draft }
  | { type: "files"; query: string; files: Attachment[] }
  | { type: "resources"; query: string; resources: McpResource[] }
  | { type: "picture"; uri: string; source?: string }
  | { type: "commands"; commands: CommandInfo[] }
  | { type: "focus"; approvalId?: string };

/** What a command acts on. The chat's own agent is the default. */
export interface Target {
  agentId?: string;
  turnId?: string;
  entryId?: number;
  itemId?: string;
  text?: string;
}

export type FromWebview =
  | { type: "ready" }
  | { type: "send"; draft: Draft; mentions: string[]; whileBusy: "steer" | "followUp" }
  | { type: "hold"; itemId: string }
  | { type: "release"; itemId: string; edited?: Draft }
  | { type: "command"; command: string; target?: Target }
  | { type: "respond"; answer: RespondParams }
  | { type: "review"; approvalId: string }
  | { type: "follow"; target: string }
  | { type: "findFiles"; query: string }
  | { type: "findResources"; query: string }
  | { type: "picture"; uri: string }
  | { type: "listCommands" }
  | { type: "drop"; uris: string[] }
  | { type: "copy" | "insert"; text: string }
  | { type: "save"; paths: string[] }
  | { type: "openFolder" }
  | { type: "loadEarlier" };
