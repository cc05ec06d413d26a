/** The roles and settings of a run, as the server's own models describe them. */

import { api, type Schemas } from "../api/client";

export type Role = Schemas["RoleView"];

interface Property {
  title: string;
  description: string;
  default: unknown;
  anyOf?: Partial<Property>[];
  type?: "integer" | "number" | "string" | "boolean" | "array";
  enum?: string[];
  minimum?: number;
  maximum?: number;
  pattern?: string;
}

export interface Setting extends Property {
  name: string;
  /** The default as text; empty where the run chooses. */
  initial: string;
}

/** What is typed in each field, by the setting's name. */
export type Typed = Record<string, string>;

export type RunForm = ReturnType<typeof useRunForm>;

export function useRunForm() {
  const { data } = api.useSuspenseQuery("get", "/api/intake/form", {}, { staleTime: Infinity });
  const properties = data.settings.properties as Record<string, Property>;
  const settings = Object.entries(properties).map(
    // An optional setting is "any of" its own type and null.
    ([name, property]): Setting => ({
      ...property.anyOf?.[0],
      ...property,
      name,
      initial: String(property.default ?? ""),
    }),
  );
  return { ...data, settings };
}

export const typedOf = (values: Schemas["Settings"]): Typed =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, String(value ?? "")]));

/** The settings for the API. An empty field means its default. */
export function valuesOf(settings: Setting[], typed: Typed, donors: string[]): Schemas["Settings"] {
  const values = settings.map(({ name, type, default: fallback }) => {
    const text = typed[name]?.trim();
    if (!text) return [name, fallback];
    if (type === "boolean") return [name, text === "true"];
    return [name, type === "integer" || type === "number" ? Number(text) : text];
  });
  return { ...Object.fromEntries(values), donors };
}
