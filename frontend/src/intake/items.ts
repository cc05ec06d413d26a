/** The inputs on a form. One input is a file, or the few files of a matrix or cellsnp folder. */

import { body, client, refresh, type Schemas } from "../api/client";
import type { Run } from "../runs/queries";
import { encoded, type LocalFile } from "../uploads/local";
import type { UploadIds } from "../uploads/transfers";
import type { Role } from "./form";

export interface Item {
  key: string;
  name: string;
  /** Null while it is not used. */
  role: string | null;
  size?: number;
  /** Its files that are still to be sent, and those that the server has. */
  local: LocalFile[];
  ids: string[];
  /** A reload has taken its files, which only the user can add again. */
  isAwaited?: boolean;
  runName?: string | null;
}

export type Found = Omit<Schemas["Found"], "entries"> & { items: Item[] };

export type LocalFiles = Map<string, LocalFile>;

export const byPath = (files: LocalFile[]): LocalFiles => new Map(files.map((f) => [f.path, f]));

export function localItem(entry: Schemas["Entry"], files: LocalFiles): Item {
  const { name, role, members, run_name: runName } = entry;
  const local = members.map((path) => files.get(path)!);
  const key = local.map(({ path, file }) => [path, file.size, file.lastModified]).join();
  const size = local.reduce((sum, { file }) => sum + file.size, 0);
  return { key, name, role, size, local, ids: [], runName };
}

export function storedItem(entry: Schemas["Entry"]): Item {
  const { name, role, members: ids, size, run_name: runName } = entry;
  return { key: ids.join(), name, role, size: size ?? undefined, local: [], ids, runName };
}

/** Asks about files on this machine, and again with the start of those that the server wants. */
export async function showingHeads<Answer extends { wanted: Schemas["Wanted"] }>(
  files: LocalFiles,
  ask: (local: Schemas["LocalFiles"]) => Promise<Answer>,
) {
  const heads: Record<string, string> = Object.create(null);
  for (;;) {
    const answer = await ask({ paths: [...files.keys()], heads });
    if (answer.wanted.paths.length === 0) return answer;
    for (const path of answer.wanted.paths) {
      heads[path] = await encoded(files.get(path)!.file.slice(0, answer.wanted.head_bytes));
    }
  }
}

export async function identifyLocal(chosen: LocalFile[]): Promise<Found> {
  const files = byPath(chosen);
  const found = await showingHeads(files, (local) =>
    body(client.POST("/api/intake/local", { body: local })),
  );
  return { ...found, items: found.entries.map((entry) => localItem(entry, files)) };
}

export async function identifyStored(chosen: Schemas["StoredChoice"]): Promise<Found> {
  const found = await body(client.POST("/api/intake/stored", { body: chosen }));
  await refresh("/api/files"); // which now lists those that were picked on the server
  return { ...found, items: found.entries.map(storedItem) };
}

/** The inputs of an earlier run that have not been deleted. */
export function itemsOfRun(run: Run, roles: Role[]): Item[] {
  return roles.flatMap(({ name: role, title, many }) => {
    const given = run.inputs.filter((input) => input.role === role && input.file_id);
    if (many || given.length < 2) {
      return given.map(({ name, file_id }) => storedItem({ name, role, members: [file_id!] }));
    }
    const name = given[0]!.name.split("/").slice(0, -1).join("/") || title;
    return [storedItem({ name, role, members: given.map((input) => input.file_id!) })];
  });
}

export const filesToSend = (items: Item[]) => [
  ...new Set(items.flatMap((item) => (item.role ? item.local : []))),
];

export const bytesToSend = (items: Item[]) =>
  filesToSend(items).reduce((sum, { file }) => sum + file.size, 0);

export const inRole = (items: Item[], ...roles: string[]) =>
  items.filter((item) => item.role && roles.includes(item.role));

/** File ids by role: of the files that the server had, and of those sent since. */
export function idsByRole(items: Item[], sent: UploadIds = new Map()) {
  const ids: Record<string, string[]> = {};
  for (const { role, local, ids: stored } of items) {
    if (role) (ids[role] ??= []).push(...stored, ...local.flatMap((file) => sent.get(file) ?? []));
  }
  return ids;
}
