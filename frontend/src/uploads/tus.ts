/** Resumable uploads. The server knows a file again by its fingerprint; the browser keeps nothing. */

import { DetailedError, Upload } from "tus-js-client";
import { userHeader } from "../account/tab";
import { apiUrl, body, client, refresh } from "../api/client";
import { untilServerAnswers } from "../api/connection";
import { ApiError, isAway } from "../api/errors";
import { encoded, type LocalFile } from "./local";

const CHUNK_BYTES = 64 * 1024 ** 2; // what a proxy may have to hold
const RETRY_SECONDS = [0, 1, 2, 5, 10, 20]; // each after the server answers again

/** Libraries have files of the same name and even size, so bytes from across the file count too. */
async function fingerprint(file: File) {
  const places = [0.1, 0.3, 0.5, 0.7, 0.9].map((share) => Math.floor(share * file.size));
  const sample = await encoded(new Blob(places.map((at) => file.slice(at, at + 256))));
  const hash = [...sample].reduce((sum, letter) => (sum * 131 + letter.charCodeAt(0)) % 2 ** 45, 0);
  return `${file.lastModified}-${hash}`;
}

/** An upload for each file, new or begun before. Throws unless there is room for them all. */
export async function reserve(files: LocalFile[]) {
  const wanted = files.map(async ({ path, file }) => ({
    name: path,
    size: file.size,
    fingerprint: await fingerprint(file),
  }));
  return body(client.POST("/api/files", { body: await Promise.all(wanted) }));
}

function explained(error: Error, path: string) {
  const response = error instanceof DetailedError ? error.originalResponse : null;
  if (response?.getStatus() === 401) void refresh("/api/auth/session");
  if (response?.getBody()) return ApiError.answered(response.getStatus(), response.getBody());
  return new ApiError(0, {
    file: path,
    cause: "The upload stopped: its connection or session ended, or the file has changed or moved.",
    remedy: "Resume it. What was sent is kept.",
  });
}

/** Sends what the upload `id` still lacks of its file. */
export function send(
  id: string,
  { path, file }: LocalFile,
  onSent?: (bytes: number) => void,
  signal?: AbortSignal,
) {
  let accepted = 0;
  let serverBack: Promise<void> | undefined;
  return new Promise<void>((resolve, reject) => {
    signal?.throwIfAborted();
    const sending = new Upload(file, {
      uploadUrl: apiUrl(`/api/uploads/${id}`),
      headers: userHeader(),
      chunkSize: CHUNK_BYTES,
      storeFingerprintForResuming: false,
      retryDelays: RETRY_SECONDS.map((seconds) => seconds * 1000),
      onShouldRetry({ originalResponse }) {
        const status = originalResponse?.getStatus() ?? 0;
        onSent?.(accepted);
        if (isAway(status)) serverBack = untilServerAnswers();
        return !signal?.aborted && (isAway(status) || status === 409);
      },
      async onBeforeRequest() {
        await serverBack;
        signal?.throwIfAborted();
      },
      onAfterResponse(_request, response) {
        accepted = Number(response.getHeader("Upload-Offset") ?? accepted);
      },
      // What has left the browser may be only as far as a proxy: the server says when all is in.
      onProgress: (bytes) => onSent?.(Math.max(accepted, Math.min(bytes, file.size - 1))),
      onSuccess() {
        onSent?.(file.size);
        resolve();
      },
      onError: (error) => reject(explained(error, path)),
    });
    signal?.addEventListener("abort", () => {
      void sending.abort();
      reject(signal.reason);
    });
    sending.start();
  });
}

/** Sends files that need no card of their own, and gives their ids. */
export async function upload(files: LocalFile[]) {
  const ids = (await reserve(files)).map(({ id }) => id);
  for (const [index, id] of ids.entries()) await send(id, files[index]!);
  return ids;
}
