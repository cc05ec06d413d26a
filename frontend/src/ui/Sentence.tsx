import type { Schemas } from "../api/client";

export type Parts = Record<string, (string | Schemas["Mention"])[] | undefined>;

interface Props<Field extends string> {
  of: Partial<Record<Field, string>> & { parts?: Parts };
  field: Field;
}

/** A text from the server, in which settings and inputs have the names that the page gives them. */
export function Sentence<Field extends string>({ of, field }: Props<Field>) {
  const parts = of.parts?.[field];
  if (!parts) return <>{of[field]}</>;
  return parts.map((part, index) => {
    if (typeof part === "string") return part;
    const Tag = part.kind === "command" ? "code" : "q";
    return <Tag key={index}>{part.title}</Tag>;
  });
}
