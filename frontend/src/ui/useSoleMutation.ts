import { useMutation, type UseMutationOptions } from "@tanstack/react-query";
import { useRef } from "react";

/**
 * For a button that makes something: a second click does nothing while the first is at work.
 * `isPending` comes a render too late for that. With `once` it stays shut after a success, since
 * the page that is being left can still be clicked.
 */
export function useSoleMutation<Data, Given = void>(
  options: UseMutationOptions<Data, Error, Given>,
  { once = false } = {},
) {
  const mutation = useMutation(options);
  const isShut = useRef(false);
  function mutate(given: Given) {
    if (isShut.current) return;
    isShut.current = true;
    mutation.mutateAsync(given).then(
      () => (isShut.current = once),
      () => (isShut.current = false),
    );
  }
  return { ...mutation, mutate, isPending: mutation.isPending || (once && mutation.isSuccess) };
}
