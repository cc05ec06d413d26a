import { useState } from "react";
import { userStorage } from "../account/tab";

/**
 * State that outlasts a look at another tab or page, and a reload. The name must not change while
 * the component is mounted.
 */
export function useKept<Value>(runId: string, name: string, initial: Value) {
  const key = `dashboard/${runId}/${name}`;
  const [value, setValue] = useState(() => {
    const kept = userStorage.getItem(key);
    return kept === null ? initial : (JSON.parse(kept) as Value);
  });
  function keep(next: Value) {
    userStorage.setItem(key, JSON.stringify(next));
    setValue(next);
  }
  return [value, keep] as const;
}
