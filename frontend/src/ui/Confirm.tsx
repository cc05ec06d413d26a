import type { ReactNode } from "react";
import { Button } from "./Button";
import { Dialog } from "./Dialog";
import { ErrorNotice, Loading } from "./Notice";
import { useSoleMutation } from "./useSoleMutation";

interface Props {
  title: string;
  action: string;
  onConfirm: () => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/** Asks before something that cannot be undone, and shows why if it fails. */
export function Confirm({ title, action, onConfirm, onClose, children }: Props) {
  const confirming = useSoleMutation({ mutationFn: onConfirm, onSuccess: onClose });
  return (
    <Dialog title={title} onClose={onClose}>
      {children}
      <ErrorNotice error={confirming.error} />
      <div className="row end">
        {confirming.isPending && <Loading>Waiting for the server…</Loading>}
        <Button
          variant="danger"
          disabled={confirming.isPending}
          onClick={() => confirming.mutate()}
        >
          {action}
        </Button>
      </div>
    </Dialog>
  );
}
