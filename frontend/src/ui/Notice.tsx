import type { ReactNode } from "react";
import { ApiError } from "../api/errors";
import { Sentence, type Parts } from "./Sentence";

export type Tone = "info" | "fine" | "unchecked" | "warning" | "refusal" | "neutral";

const ICONS: Record<Tone, { label: string; path: string }> = {
  info: { label: "Note", path: "M9 8.5v4M9 5.5v.1" },
  neutral: { label: "Note", path: "M6 9h6" },
  fine: { label: "Fine", path: "m5.7 9.3 2.3 2.2 4.3-4.7" },
  unchecked: { label: "Not checked", path: "M6.9 6.8a2.1 2.1 0 1 1 2.1 2.6v.4M9 13.1v.1" },
  warning: { label: "Warning", path: "M9 5.2v4.4M9 12.5v.1" },
  refusal: { label: "Refusal", path: "m6.3 6.3 5.4 5.4m0-5.4-5.4 5.4" },
};

export function ToneIcon({ tone, label }: { tone: Tone; label?: string }) {
  return (
    <svg
      className={`tone-icon tone-${tone}`}
      width="18"
      height="18"
      role="img"
      aria-label={label ?? ICONS[tone].label}
    >
      <circle cx="9" cy="9" r="9" fill="currentColor" />
      <path d={ICONS[tone].path} fill="none" stroke="#fff" strokeWidth="2" strokeLinecap="round" />
    </svg>
  );
}

export function Badge({ tone, children }: { tone: Tone; children: ReactNode }) {
  return <span className={`badge tone-${tone}`}>{children}</span>;
}

export function Notice({ tone, children }: { tone: Tone; children: ReactNode }) {
  return (
    <div className={`notice tone-${tone}`}>
      <ToneIcon tone={tone} />
      <div>{children}</div>
    </div>
  );
}

export interface Finding {
  level?: Tone;
  message: string;
  cause?: string;
  remedy?: string;
  file?: string | null;
  parts?: Parts;
}

/** The reason why a call or a run failed, as a finding. */
export function refusalOf(problem: Omit<Finding, "message"> & { cause: string }): Finding {
  const { file, cause, remedy, parts } = problem;
  const told = { message: parts?.cause, remedy: parts?.remedy };
  return { level: "refusal", file, message: cause, remedy, parts: told };
}

/** A check or an alert: the file, what was seen, its likely cause and what to do. */
export function FindingNotice({ finding }: { finding: Finding }) {
  return (
    <Notice tone={finding.level ?? "warning"}>
      <p>
        {finding.file && <strong>{finding.file}: </strong>}
        <Sentence of={finding} field="message" /> <Sentence of={finding} field="cause" />
      </p>
      {finding.remedy && (
        <p>
          <strong>What to do:</strong> <Sentence of={finding} field="remedy" />
        </p>
      )}
    </Notice>
  );
}

/** A failed call, or nothing while `error` is null. */
export function ErrorNotice({ error }: { error: unknown }) {
  if (!error) return null;
  const problem =
    error instanceof ApiError
      ? { ...error, cause: error.message }
      : {
          cause: "The page has run into a fault.",
          remedy: `Reload it. If that does not help, report this: ${error}`,
        };
  return (
    <div role="alert">
      <FindingNotice finding={refusalOf(problem)} />
    </div>
  );
}

export function Loading({ children = "Loading…" }: { children?: ReactNode }) {
  return (
    <p className="loading" role="status">
      {children}
    </p>
  );
}
