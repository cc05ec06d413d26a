/** Whether the server answers. While it does not, queries wait, and go on when it is back. */

import { onlineManager } from "@tanstack/react-query";
import { useSyncExternalStore } from "react";
import { isAway } from "./errors";
import { apiUrl } from "./url";

const PAUSE_MS = 2000;
const PATIENCE_MS = 15_000;

const answers = () =>
  fetch(apiUrl("/api/auth/session"), { signal: AbortSignal.timeout(PATIENCE_MS) }).then(
    ({ status }) => !isAway(status),
    () => false,
  );

async function keepAsking() {
  while (!(await answers())) {
    onlineManager.setOnline(false);
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  }
  onlineManager.setOnline(true);
}

let asking: Promise<void> | undefined;

export const untilServerAnswers = () =>
  (asking ??= keepAsking().finally(() => (asking = undefined)));

// The browser's word is only a reason to ask: a server on this machine needs no network.
onlineManager.setEventListener(() => {
  addEventListener("offline", untilServerAnswers);
  return () => removeEventListener("offline", untilServerAnswers);
});

export const useIsServerAway = () =>
  useSyncExternalStore(onlineManager.subscribe, () => !onlineManager.isOnline());
