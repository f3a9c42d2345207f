export interface Link {
  state: "starting" | "ready" | "noFolder" | "missing" | "failed";
  /** Why there is no connection. */
  message?: string;
}
