/** The typed API client. */

import { QueryClient } from "@tanstack/react-query";
import createFetchClient from "openapi-fetch";
import createQueryHooks from "openapi-react-query";
import { userHeader } from "../account/tab";
import { untilServerAnswers } from "./connection";
import { ApiError, isAway } from "./errors";
import type { components, paths } from "./schema";
import { apiUrl } from "./url";

export { apiUrl };
export type Schemas = components["schemas"];

/** An answer that is cut short counts as none, so the whole of it is read here. */
async function fetchWhole(request: Request) {
  for (const [name, value] of Object.entries(userHeader())) request.headers.set(name, value);
  try {
    const response = await fetch(request);
    const content = await response.arrayBuffer();
    return new Response(content.byteLength ? content : null, response);
  } catch (error) {
    if (request.signal.aborted) throw error;
    return Response.error();
  }
}

/** Plain calls. Any answer but a success throws an `ApiError`. */
export const client = createFetchClient<paths>({ baseUrl: apiUrl(""), fetch: fetchWhole });
client.use({
  async onResponse({ response }) {
    // The session has ended, or is another user's now.
    if (response.status === 401) void refresh("/api/auth/session");
    if (isAway(response.status)) void untilServerAnswers();
    if (!response.ok) throw ApiError.answered(response.status, await response.text());
  },
});

/** The same as TanStack Query hooks: `api.useQuery("get", "/api/runs")`. */
export const api = createQueryHooks(client);

export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      refetchOnWindowFocus: false,
      retry: (failures, error) =>
        failures < 2 && error instanceof ApiError && (isAway(error.status) || error.status >= 500),
    },
    // A change fails at once. One that waited for the server would happen when nobody expects it.
    mutations: { networkMode: "always" },
  },
});

/** The body of a plain call that has one. */
export async function body<T>(call: Promise<{ data?: T }>): Promise<T> {
  return (await call).data as T;
}

/** Fetch again whatever the page shows of these paths. */
export const refresh = (...stale: (keyof paths)[]) =>
  Promise.all(stale.map((path) => queryClient.invalidateQueries({ queryKey: ["get", path] })));
