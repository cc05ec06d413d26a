import { client, type Schemas } from "../api/client";
import { Card, ErrorNotice, Form, Page, TextField } from "../ui";
import { sessionStarted, signInWithToken, tokenOf } from "./session";

interface Props {
  session: Schemas["SessionView"];
  linkError: unknown;
}

async function withPassword(body: Schemas["PasswordLogin"]) {
  await client.POST("/api/auth/login", { body });
  await sessionStarted();
}

const withLink = ({ link }: { link: string }) =>
  signInWithToken(tokenOf(link.trim()) ?? link.trim());

export function SignInPage({ session, linkError }: Props) {
  return (
    <Page title="Sign in" width="narrow">
      <ErrorNotice error={linkError} />
      {session.passwords && (
        <Card title="With your account" help="Whoever runs this server makes the accounts.">
          <Form action="Sign in" onSubmit={withPassword}>
            <TextField
              label="User name"
              name="name"
              autoComplete="username"
              autoCapitalize="none"
            />
            <TextField
              label="Password"
              name="password"
              type="password"
              autoComplete="current-password"
            />
          </Form>
        </Card>
      )}
      {session.link && (
        <Card
          title="With the server's link"
          help="Open the link that the server printed when it started, or paste it here."
        >
          <Form action="Open" onSubmit={withLink}>
            <TextField label="Link or token" name="link" type="password" autoComplete="off" />
          </Form>
        </Card>
      )}
    </Page>
  );
}
