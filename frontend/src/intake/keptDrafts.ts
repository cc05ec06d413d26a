/** Unfinished forms, kept for their user until their runs exist. */

import { userStorage } from "../account/tab";
import type { LocalFile } from "../uploads/local";
import type { Typed } from "./form";
import type { Item } from "./items";

export interface Filled {
  id: string;
  /** The address of its form. */
  form: string;
  name: string;
  typed: Typed;
  ticked: string[];
  items: Item[];
  /** The address of the upload that it waits for. */
  upload?: string;
}

// A browser cannot store files, so they outlast a visit to another page but not a reload.
const heldFiles = new Map<string, LocalFile[]>();

const readAll = (): Filled[] => JSON.parse(userStorage.getItem("drafts") ?? "[]");
const writeAll = (drafts: Filled[]) => userStorage.setItem("drafts", JSON.stringify(drafts));

function stored(item: Item): Item {
  if (item.local.length === 0) return item;
  heldFiles.set(item.key, item.local);
  return { ...item, local: [], isAwaited: true };
}

function restored(item: Item): Item[] {
  const local = item.isAwaited && heldFiles.get(item.key);
  if (local) return [{ ...item, local, isAwaited: false }];
  return item.isAwaited && !item.role ? [] : [item];
}

export function keepDraft(draft: Filled) {
  const others = readAll().filter(({ id }) => id !== draft.id);
  writeAll([{ ...draft, items: draft.items.map(stored) }, ...others]);
}

export const dropDraft = (id: string) => writeAll(readAll().filter((draft) => draft.id !== id));

export const noteUpload = (id: string, upload: string) =>
  writeAll(readAll().map((draft) => (draft.id === id ? { ...draft, upload } : draft)));

/** The newest for this form, but for those whose uploads are still going on. */
export function keptDraft(form: string, uploads: string[]): Filled | undefined {
  const found = readAll().find((one) => one.form === form && !uploads.includes(one.upload ?? ""));
  return found && { ...found, upload: undefined, items: found.items.flatMap(restored) };
}
