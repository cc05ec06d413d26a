/**
 * A loaded page belongs to one user: the first who signs in to it. It names that user in every
 * request, and is loaded anew for any other, so that nothing in its memory can pass between them.
 */

import { create } from "zustand";
import { untilServerAnswers } from "../api/connection";
import { apiUrl } from "../api/url";

export const useTab = create<{ user?: string; isLeaving: boolean }>(() => ({ isLeaving: false }));

/** The server refuses a request whose cookie is not this user's. */
export function userHeader(): Record<string, string> {
  const { user } = useTab.getState();
  return user ? { "Ambiscope-User": encodeURIComponent(user) } : {};
}

const ANY_USERS = `${apiUrl("")}|`;
const keyOf = (name: string) => `${ANY_USERS}${useTab.getState().user}|${name}`;

/** Outlasts a reload, but not its user's stay in this tab. Read it once a page is shown. */
export const userStorage = {
  getItem: (name: string) => sessionStorage.getItem(keyOf(name)),
  removeItem: (name: string) => sessionStorage.removeItem(keyOf(name)),
  setItem(name: string, value: string) {
    const { user, isLeaving } = useTab.getState();
    try {
      if (user && !isLeaving) sessionStorage.setItem(keyOf(name), value);
    } catch {
      // The storage is full. The page works without it, but an older value would mislead.
      sessionStorage.removeItem(keyOf(name));
    }
  },
};

function forget(isKept = (_key: string) => false) {
  for (const key of Object.keys(sessionStorage)) {
    if (key.startsWith(ANY_USERS) && !isKept(key)) sessionStorage.removeItem(key);
  }
}

// Version 0.1.0 left the name of each upload here, for any user of the browser to read.
for (const key of Object.keys(localStorage)) {
  if (key.startsWith(`tus::${ANY_USERS}`)) localStorage.removeItem(key);
}

/** Hides and drops all that is this user's at once, and loads the page anew when it can. */
export async function leave(lastCall?: Promise<unknown>) {
  useTab.setState({ isLeaving: true });
  forget();
  history.replaceState(null, "", location.pathname);
  await Promise.allSettled([lastCall]);
  await untilServerAnswers();
  location.reload();
}

/** Takes note of who the server says is signed in. */
export function admit(name: string) {
  const { user = name } = useTab.getState();
  if (user !== name) return void leave();
  useTab.setState({ user });
  forget((key) => key.startsWith(keyOf("")));
}
