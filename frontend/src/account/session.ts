/** Who is signed in. The secret lives in an HttpOnly cookie, which this code never sees. */

import { useQuery } from "@tanstack/react-query";
import { apiUrl, body, client, queryClient, refresh, type Schemas } from "../api/client";
import { admit, leave } from "./tab";

const SESSION = "/api/auth/session";
const LONGEST_COOKIE_SECONDS = 400 * 86400;

export type Session = Schemas["SessionView"];

const queryKey = ["get", SESSION];

export const useSession = () =>
  useQuery({
    queryKey,
    async queryFn({ signal }) {
      const session = await body(client.GET(SESSION, { signal }));
      if (session.user) admit(session.user);
      // What was fetched before a sign-in may be a refusal.
      if (!queryClient.getQueryData<Session>(queryKey)?.user) {
        queryClient.removeQueries({ predicate: (query) => query.queryKey[1] !== SESSION });
      }
      return session;
    },
    staleTime: Infinity,
    refetchOnWindowFocus: "always",
  });

const otherTabs = new BroadcastChannel(apiUrl(SESSION));
otherTabs.onmessage = ({ data }) => void (data === "signed out" ? leave() : refresh(SESSION));

/** After any call that gives the browser a new cookie. */
export function sessionStarted() {
  otherTabs.postMessage("signed in");
  return refresh(SESSION);
}

/** The token in a link that `ambiscope serve` printed, if `link` is one. */
export function tokenOf(link: string) {
  const [, token] = /#token=(.*)/.exec(link) ?? [];
  return token && decodeURIComponent(token);
}

export async function signInWithToken(token: string) {
  await client.POST("/api/auth/link", { body: { token } });
  await sessionStarted();
}

/** Swaps the address's token for the cookie, and takes it out of the address. */
export async function signInFromLink() {
  // A link pasted into an open tab changes only the fragment, which loads nothing.
  addEventListener("popstate", (event) => {
    if (!tokenOf(location.hash)) return;
    event.stopImmediatePropagation();
    location.reload();
  });
  const token = tokenOf(location.hash);
  if (!token) return;
  history.replaceState(null, "", location.pathname);
  await signInWithToken(token);
}

/** If the server is away, the cookie set here ends the session with the first request it gets. */
export function signOut({ sign_out_cookie }: Session) {
  const { pathname } = new URL(apiUrl("/"));
  const keepCookie = (seconds: number) => {
    document.cookie = `${sign_out_cookie}=1; path=${pathname}; samesite=strict; max-age=${seconds}`;
  };
  keepCookie(LONGEST_COOKIE_SECONDS);
  otherTabs.postMessage("signed out");
  void leave(client.POST("/api/auth/logout").then(() => keepCookie(0)));
}
