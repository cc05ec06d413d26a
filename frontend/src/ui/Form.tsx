import type { ComponentProps, ReactNode } from "react";
import { Button } from "./Button";
import { Field } from "./Field";
import { ErrorNotice } from "./Notice";
import { useSoleMutation } from "./useSoleMutation";

interface Props<Name extends string> {
  action: string;
  /** Gets each field's text by its name. The form is emptied if it succeeds. */
  onSubmit: (values: Record<Name, string>) => Promise<unknown>;
  children: ReactNode;
}

/** A short form of text fields, with its button and the server's refusal. */
export function Form<Name extends string>({ action, onSubmit, children }: Props<Name>) {
  const sending = useSoleMutation({
    mutationFn: async (form: HTMLFormElement) => {
      await onSubmit(Object.fromEntries(new FormData(form)) as Record<Name, string>);
      form.reset();
    },
  });
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        sending.mutate(event.currentTarget);
      }}
    >
      {children}
      <ErrorNotice error={sending.error} />
      <div className="row">
        <Button type="submit" variant="primary">
          {action}
        </Button>
      </div>
    </form>
  );
}

type TextFieldProps = ComponentProps<"input"> & { label: string; help?: string };

export function TextField({ label, help, ...input }: TextFieldProps) {
  return (
    <Field label={label} help={help}>
      {(ids) => <input required {...ids} {...input} />}
    </Field>
  );
}
