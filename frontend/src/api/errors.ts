import type { components } from "./schema";

type Problem = components["schemas"]["Problem"];

function problemIn(text: string): Partial<Problem> {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {}; // a proxy's own error page
  }
}

const AWAY = {
  cause: "The server cannot be reached.",
  remedy: "Check your connection and that the server is running, then try again.",
};

/** No answer at all, or a proxy's that it got none. */
export const isAway = (status: number) => [0, 502, 503, 504].includes(status);

/** A refusal or failure from the server, in the words that it gave. */
export class ApiError extends Error {
  readonly status: number;
  readonly file?: string | null;
  readonly remedy: string;
  readonly parts: Problem["parts"];

  constructor(status: number, problem: Partial<Problem>) {
    super(problem.cause ?? `The server answered with status ${status}.`);
    this.status = status;
    this.file = problem.file;
    this.parts = problem.parts;
    this.remedy = problem.remedy ?? "Try again. If it goes on, see the log of the server or proxy.";
  }

  static answered(status: number, text: string) {
    return new ApiError(status, { ...(isAway(status) && AWAY), ...problemIn(text) });
  }
}
