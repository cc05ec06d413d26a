/** Files on their way to the server. They live outside React, and go on while the user browses. */

import { create } from "zustand";
import { useTab } from "../account/tab";
import { body, client } from "../api/client";
import { refreshRuns } from "../runs/queries";
import type { LocalFile } from "./local";
import { reserve, send } from "./tus";

const SPEED_SECONDS = 5;

export type UploadIds = Map<LocalFile, string>;

export interface Transfer {
  id: string;
  name: string;
  files: LocalFile[];
  /** Starts the work that the files are for, and gives the address of its page. */
  finish: (ids: UploadIds) => Promise<string>;
  /** For each file: its upload's id, and the bytes that have gone. */
  ids: string[];
  sent: number[];
  bytesPerSecond?: number;
  /** Present while it is under way. */
  stopper?: AbortController;
  error?: unknown;
  /** Present once it has ended well. */
  destination?: string;
}

const useStore = create<Record<string, Transfer>>(() => ({}));
const transfers = () => Object.values(useStore.getState());

export const useTransfers = () => Object.values(useStore());

export const bytesLeft = ({ files, sent }: Transfer) =>
  files.reduce((sum, { file }, index) => sum + file.size - sent[index]!, 0);

function change(id: string, changes: Partial<Transfer>) {
  useStore.setState((all) => (all[id] ? { [id]: { ...all[id], ...changes } } : all));
}

async function reserved(files: LocalFile[]) {
  const uploads = await reserve(files);
  return { ids: uploads.map(({ id }) => id), sent: uploads.map(({ received }) => received) };
}

/** Gives the address of its page. Throws, before any byte is sent, if the files do not fit. */
export async function startTransfer(name: string, chosen: LocalFile[], finish: Transfer["finish"]) {
  const files = chosen.toSorted((a, b) => a.file.size - b.file.size);
  const transfer = { id: String(Date.now()), name, files, finish, ...(await reserved(files)) };
  useStore.setState({ [transfer.id]: transfer });
  void resumeTransfer(transfer);
  return `/uploads/${transfer.id}`;
}

export async function resumeTransfer({ id, files, finish }: Transfer) {
  const stopper = new AbortController();
  change(id, { stopper, error: undefined });
  let clock: number | undefined;
  try {
    // Asked again, since an upload may have been deleted or have expired during a pause.
    let { ids, sent } = await reserved(files);
    change(id, { ids, sent });
    clock = setInterval(speedometer(id), 1000);
    for (const [index, local] of files.entries()) {
      const onSent = (bytes: number) => change(id, { sent: (sent = sent.with(index, bytes)) });
      await send(ids[index]!, local, onSent, stopper.signal);
    }
    change(id, { destination: await finish(new Map(files.map((f, index) => [f, ids[index]!]))) });
  } catch (error) {
    if (!stopper.signal.aborted) change(id, { error });
  }
  clearInterval(clock);
  change(id, { stopper: undefined, bytesPerSecond: undefined });
  await refreshRuns();
}

/** What was sent is kept, to go on from. The room of files that were never begun is given back. */
export async function discardTransfer({ id, ids }: Transfer) {
  const others = transfers().filter((other) => other.id !== id);
  useStore.setState(Object.fromEntries(others.map((other) => [other.id, other])), true);
  async function giveBack(file_id: string) {
    const options = { params: { path: { file_id } } };
    const { received, complete } = await body(client.GET("/api/files/{file_id}", options));
    if (!received && !complete) await client.DELETE("/api/files/{file_id}", options);
  }
  const needed = others.flatMap((other) => other.ids);
  // One that cannot be deleted now stays listed under Storage until it expires.
  await Promise.allSettled(ids.filter((one) => !needed.includes(one)).map(giveBack));
  await refreshRuns();
}

/** The speed of the last few seconds. It goes by the clock, so it falls when the bytes stop. */
function speedometer(id: string) {
  const now = () => ({ left: bytesLeft(useStore.getState()[id]!), time: performance.now() });
  let readings = [now()];
  return () => {
    const [first, last] = [readings[0]!, now()];
    readings = [...readings, last].slice(-SPEED_SECONDS);
    const bytes = Math.max(0, first.left - last.left);
    change(id, { bytesPerSecond: (bytes * 1000) / (last.time - first.time) });
  };
}

useTab.subscribe(({ isLeaving }) => {
  if (isLeaving) for (const { stopper } of transfers()) stopper?.abort();
});

addEventListener("beforeunload", (event) => {
  if (transfers().some(({ stopper }) => stopper?.signal.aborted === false)) event.preventDefault();
});
