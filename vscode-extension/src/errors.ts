import type { ErrorInfo, ErrorKind } from "./protocol.gen";

export interface Remedy {
  label: string;
  command: string;
}

const REMEDIES: Partial<Record<ErrorKind, Remedy>> = {
  no_model: { label: "Set Up a Model", command: "setUpModel" },
  provider_auth: { label: "Store API Key", command: "setKey" },
  provider_unreachable: { label: "Check Set-up", command: "doctor" },
  bad_config: { label: "Check Set-up", command: "doctor" },
  untrusted: { label: "Review Project Trust", command: "trustProject" },
  unknown_profile: { label: "Choose Profile", command: "chooseProfile" },
  context_overflow: { label: "Compact History", command: "compact" },
  limit: { label: "Set Limits", command: "setLimits" },
  no_price: { label: "Set Limits", command: "setLimits" },
  disconnected: { label: "Reconnect", command: "restart" },
};

export function remedyFor(error: ErrorInfo): Remedy | undefined {
  return REMEDIES[error.kind as ErrorKind];
}

/** The daemon's own words for these speak of flags and files. */
export function wording({ kind, message }: ErrorInfo): string {
  return kind === "no_model" ? "No model is set. Choose a provider and a model to start." : message;
}

export function errorInfo(error: unknown): ErrorInfo {
  if (!(error instanceof Error)) return { kind: "internal", message: String(error) };
  const { data } = error as { data?: Partial<ErrorInfo> };
  const kind = data?.kind ?? "internal";
  return { kind, message: wording({ kind, message: error.message }) };
}

export function failure(kind: ErrorKind, message: string): Error {
  return Object.assign(new Error(message), { data: { kind } });
}
