import type { ReactNode } from "react";
import { NavLink } from "react-router";
import { signOut, type Session } from "../account/session";
import { useIsServerAway } from "../api/connection";
import { Button, Notice } from "../ui";
import logo from "../ui/logo.svg";

export function Layout({ session, children }: { session?: Session; children: ReactNode }) {
  const isServerAway = useIsServerAway();
  return (
    <>
      <header className="app-header">
        <span className="brand">
          <img src={logo} alt="" width="26" height="26" />
          Ambiscope
        </span>
        {session?.user && (
          <>
            <nav aria-label="Main">
              <NavLink to="/runs">Runs</NavLink>
              <NavLink to="/studies">Studies</NavLink>
              <NavLink to="/new">New run</NavLink>
              <NavLink to="/storage">Storage</NavLink>
              <NavLink to="/account">Account</NavLink>
            </nav>
            <div className="row">
              <span className="muted">{session.user}</span>
              <Button variant="quiet" onClick={() => signOut(session)}>
                Sign out
              </Button>
            </div>
          </>
        )}
      </header>
      <div className="server-away" aria-live="polite">
        {isServerAway && (
          <Notice tone="warning">
            <strong>No connection to the server.</strong> What you see may be out of date. The page
            goes on by itself when the server is back.
          </Notice>
        )}
      </div>
      <main>{children}</main>
    </>
  );
}
