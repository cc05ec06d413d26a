/** How files that are added join those that a form has already. */

import type { Role } from "./form";
import { inRole, type Found, type Item } from "./items";

const fileName = ({ name }: Item) => name.split("/").at(-1);

/** The input that a reload took from the form, and that `item` brings back. */
const awaiting = (item: Item, present: Item[]) =>
  present.find((old) => old.isAwaited && old.key === item.key) ??
  present.find(
    (old) => old.isAwaited && old.size === item.size && fileName(old) === fileName(item),
  );

const isNew = (item: Item, present: Item[]) =>
  !awaiting(item, present) && !present.some(({ key }) => key === item.key);

/** A new input gets no role that the form lacks, nor one in which it would join another library. */
export function fitted(found: Found, present: Item[], roles: Role[]): Found {
  const isRival = (item: Item) =>
    !!item.role && isNew(item, present) && inRole(present, item.role).length > 0;
  const folderOf = ({ name }: Item) => name.includes("/") && name.split("/")[0];
  // The rest of a rival's folder is another library's too. The rest of a folder that is being
  // brought back had been removed.
  const settled = found.items.filter((item) => isRival(item) || awaiting(item, present));
  const folders = new Set(settled.map(folderOf).filter(Boolean));
  const fits = (item: Item) =>
    roles.some(({ name }) => name === item.role) && !isRival(item) && !folders.has(folderOf(item));
  return {
    ...found,
    ambiguous: found.ambiguous || found.items.some(isRival),
    items: found.items.map((item) => (fits(item) ? item : { ...item, role: null })),
  };
}

export function joined(present: Item[], added: Item[]): Item[] {
  const back = new Map(added.map((item) => [awaiting(item, present), item]));
  return [
    ...present.map((old) => (back.has(old) ? { ...back.get(old)!, role: old.role } : old)),
    ...added.filter((item) => isNew(item, present)),
  ];
}
