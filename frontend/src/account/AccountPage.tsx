import { useState } from "react";
import { ApiError } from "../api/errors";
import { client } from "../api/client";
import { Card, Form, Notice, Page, TextField } from "../ui";
import { ApiTokens } from "./ApiTokens";
import { sessionStarted, useSession } from "./session";

function Password() {
  const [isChanged, setChanged] = useState(false);

  async function change(values: Record<"old" | "new" | "again", string>) {
    setChanged(false);
    if (values.new !== values.again) {
      const problem = { cause: "The two new passwords differ.", remedy: "Type them again." };
      throw new ApiError(422, problem);
    }
    await client.PUT("/api/account/password", { body: { old: values.old, new: values.new } });
    await sessionStarted();
    setChanged(true);
  }

  return (
    <Card title="Password" help="Changing it signs out your other browsers.">
      <Form action="Change the password" onSubmit={change}>
        <TextField
          label="Old password"
          name="old"
          type="password"
          autoComplete="current-password"
        />
        <TextField label="New password" name="new" type="password" autoComplete="new-password" />
        <TextField
          label="New password again"
          name="again"
          type="password"
          autoComplete="new-password"
        />
      </Form>
      <div role="status">{isChanged && <Notice tone="fine">The password is changed.</Notice>}</div>
    </Card>
  );
}

export function AccountPage() {
  const { data: session } = useSession();
  return (
    <Page title="Account" lead={`Signed in as ${session?.user}.`}>
      <div className="columns">
        <ApiTokens />
        {session?.has_password && <Password />}
      </div>
    </Page>
  );
}
