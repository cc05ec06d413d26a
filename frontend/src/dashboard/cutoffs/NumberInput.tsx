import { useId, useState, type ChangeEvent, type KeyboardEvent } from "react";
import { formatCount } from "../../ui";
import { isUndoKey } from "./useCutoffs";

interface Props {
  label: string;
  value: number | null;
  /** Whole numbers from 0, as against any number from 0 to `most`. */
  count?: boolean;
  most?: number;
  placeholder?: string;
  onChange: (value: number | null) => void;
}

/** The number, null for none, or undefined for nonsense. A count may have thousands commas. */
function parse(text: string, most: number, count?: boolean) {
  const bare = text.trim();
  if (!bare) return null;
  if (count) {
    const digits = /^(\d{1,9}|\d{1,3}(,\d{3}){1,2})$/.test(bare);
    return digits ? Number(bare.replaceAll(",", "")) : undefined;
  }
  const decimal = bare.replace(",", ".");
  const share = Number(decimal.endsWith("%") ? `${decimal.slice(0, -1).trim()}e-2` : decimal);
  return share >= 0 && share <= most ? share : undefined;
}

/** Takes effect on Enter or on leaving it, so that 0.25 does not cut at 0 on the way. */
export function NumberInput(props: Props) {
  const { label, value, count, most = 1, placeholder = "any", onChange } = props;
  const [typed, setTyped] = useState<string>();
  const [refused, setRefused] = useState(false);
  const id = useId();
  function finish(text = typed) {
    if (text === undefined) return;
    const parsed = parse(text, most, count);
    setRefused(parsed === undefined);
    if (parsed === undefined) return;
    setTyped(undefined);
    onChange(parsed);
  }
  function discard() {
    setTyped(undefined);
    setRefused(false);
  }
  function onType({ target, nativeEvent }: ChangeEvent<HTMLInputElement>) {
    setTyped(target.value);
    // Nobody presses Enter after the browser's own undo, as from its Edit menu.
    if ((nativeEvent as InputEvent).inputType?.startsWith("history")) finish(target.value);
  }
  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Enter") finish();
    if (typed !== undefined && (isUndoKey(event) || event.key === "Escape")) {
      event.preventDefault();
      discard();
    }
  }
  const [seen, setSeen] = useState(value);
  if (seen !== value) {
    setSeen(value);
    discard();
  }
  return (
    <>
      <input
        className="number-input"
        inputMode="decimal"
        autoComplete="off"
        aria-label={label}
        aria-invalid={refused}
        aria-describedby={refused ? id : undefined}
        placeholder={placeholder}
        value={typed ?? value ?? ""}
        onChange={onType}
        onBlur={() => finish()}
        onKeyDown={onKeyDown}
      />
      {refused && (
        <span id={id} role="alert" className="input-error">
          Not applied: give {count ? "a whole number" : `a number from 0 to ${formatCount(most)}`}.
        </span>
      )}
    </>
  );
}
