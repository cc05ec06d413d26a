import { useEffect, useId, useRef, type ReactNode } from "react";
import { Button } from "./Button";

const TEXT_BOX = "input:is(:not([type]), [type=text], [type=search])";

interface Props {
  title: ReactNode;
  onClose: () => void;
  wide?: boolean;
  children: ReactNode;
}

/** A modal dialog, open for as long as it is rendered. */
export function Dialog({ title, onClose, wide, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    // The first box to type in, or else the title: never a button that Enter would press.
    const box = dialog.current?.querySelector<HTMLInputElement>(TEXT_BOX);
    (box ?? dialog.current?.querySelector("h2"))?.focus();
    box?.select();
    return () => opener?.focus();
  }, []);
  return (
    <dialog
      ref={dialog}
      className={wide ? "dialog wide" : "dialog"}
      aria-labelledby={id}
      // `close` comes a frame after Escape, and would undo a key pressed in between.
      onCancel={(event) => event.target === event.currentTarget && onClose()}
      onClose={onClose}
    >
      <div className="stack">
        <div className="row spread">
          <h2 id={id} tabIndex={-1}>
            {title}
          </h2>
          <Button variant="quiet" onClick={onClose}>
            Close
          </Button>
        </div>
        {children}
      </div>
    </dialog>
  );
}
