/** What the server can tell from the two ends of each file, before any is sent whole. */

import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { useDebounce } from "use-debounce";
import { body, client, type Schemas } from "../api/client";
import { ApiError } from "../api/errors";
import type { Finding } from "../ui";
import { encoded } from "../uploads/local";
import { useRunForm, type RunForm } from "./form";
import { idsByRole, inRole, type Item } from "./items";

/** A file's ends. Counts show nothing that way, so they go whole if they fit in what is left. */
async function previewOf(items: Item[], { sample_sizes: sizes, roles }: RunForm) {
  const used = items.filter((item) => item.role);
  const count = used.flatMap((item) => item.local).length;
  const ends = Math.min(sizes.head + sizes.tail, Math.floor(sizes.total / count));
  const bytesOf = ({ local }: Item, most: number) =>
    local.reduce((sum, { file }) => sum + Math.min(file.size, most), 0);
  let left = used.reduce((rest, item) => rest - bytesOf(item, ends), sizes.total);
  const samples = used.flatMap((item) => {
    const more = bytesOf(item, Infinity) - bytesOf(item, ends);
    const isWhole = more <= left && roles.some((r) => r.name === item.role && r.checked_whole);
    if (isWhole) left -= more;
    return item.local.map(async ({ path, file }) => {
      const headBytes = isWhole ? file.size : ends - sizes.tail;
      return {
        role: item.role as Schemas["FileSample"]["role"],
        name: path,
        size: file.size,
        head: await encoded(file.slice(0, headBytes)),
        tail: await encoded(file.slice(Math.max(headBytes, file.size - sizes.tail))),
      };
    });
  });
  return { samples: await Promise.all(samples), stored: idsByRole(items) };
}

const identityOf = (items: Item[]) => JSON.stringify(items.map(({ key, role }) => [key, role]));

/** The donors in the VCFs among `items`; failing those, the donors of the run to be fitted again. */
export function useDonors(items: Item[], runId?: string) {
  const form = useRunForm();
  const vcfs = inRole(items, "vcf");
  return useQuery({
    queryKey: ["donors", identityOf(vcfs), runId],
    queryFn: async () => {
      if (vcfs.length === 0 && !runId) return [];
      const preview = { ...(await previewOf(vcfs, form)), run_id: runId };
      return body(client.POST("/api/intake/donors", { body: preview }));
    },
    enabled: !vcfs.some((vcf) => vcf.isAwaited),
    gcTime: 0,
  });
}

async function check(request: Schemas["CheckRequest"], signal: AbortSignal) {
  let job = await body(client.POST("/api/intake/checks", { body: request }));
  while (job.state === "queued" || job.state === "running") {
    const params = { path: { job_id: job.id }, query: { wait: 5 } };
    job = await body(client.GET("/api/jobs/{job_id}", { params, signal }));
  }
  if (!job.result) throw new ApiError(422, job.error ?? { cause: "The checks were stopped." });
  return job.result.findings as Finding[];
}

export type Checks = ReturnType<typeof useChecks>;

/** `refit` names the run whose counts are used, and its roles that are to be left empty. */
export function useChecks(
  items: Item[],
  settings: Schemas["Settings"],
  enabled: boolean,
  refit?: Pick<Schemas["CheckRequest"], "run_id" | "stored">,
) {
  const form = useRunForm();
  const files = identityOf(items.filter((item) => item.role));
  const typed = JSON.stringify(settings);
  const [settled, { flush }] = useDebounce(typed, 700);
  // New files bring settings of their own into view, and nobody is typing those.
  useEffect(() => void flush(), [files, flush]);
  const checks = useQuery({
    queryKey: ["checks", files, settled, refit],
    async queryFn({ signal }) {
      const { samples, stored } = await previewOf(items, form);
      const all = { ...refit, samples, stored: { ...refit?.stored, ...stored } };
      return check({ ...all, settings: JSON.parse(settled) }, signal);
    },
    // While the same files are checked with other settings, what was found stays in view.
    placeholderData: (found, query) => (query?.queryKey[1] === files ? found : undefined),
    enabled: enabled && settled === typed,
    staleTime: Infinity,
    gcTime: 0,
    retry: false,
  });
  return { ...checks, isCurrent: !!checks.data && !checks.isPlaceholderData && settled === typed };
}
