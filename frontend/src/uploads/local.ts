/** Files from a drop or a file dialog, each with its path inside the folder that it came in. */

import { ApiError } from "../api/errors";

const UNREADABLE = {
  cause: "A file cannot be read: it has changed or moved since you chose it.",
  remedy: "Remove it, and add it again.",
};

export interface LocalFile {
  path: string;
  file: File;
}

export const chosenFiles = (files: FileList | null): LocalFile[] =>
  [...(files ?? [])].map((file) => ({ path: file.webkitRelativePath || file.name, file }));

/** Call this during the drop event: the browser takes the items back afterwards. */
export async function droppedFiles(transfer: DataTransfer): Promise<LocalFile[]> {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (entries.length === 0) return chosenFiles(transfer.files);
  return (await Promise.all(entries.map(filesUnder))).flat();
}

async function filesUnder(entry: FileSystemEntry): Promise<LocalFile[]> {
  if (entry.isFile) {
    // Cell Ranger's folders hold links to files that were cleaned up; those cannot be opened.
    return new Promise((resolve) =>
      (entry as FileSystemFileEntry).file(
        (file) => resolve([{ path: entry.fullPath.slice(1), file }]),
        () => resolve([]),
      ),
    );
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const found: LocalFile[][] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject),
    );
    if (batch.length === 0) return found.flat();
    found.push(...(await Promise.all(batch.map(filesUnder))));
  }
}

/** Bytes as the base64 text that the API takes. */
export function encoded(bytes: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).split("base64,")[1] ?? "");
    reader.onerror = () => reject(new ApiError(400, UNREADABLE));
    reader.readAsDataURL(bytes);
  });
}

const TABLE_BYTES = 8 * 1024 ** 2;

/** A sheet or a donor table. One byte past the server's limit is enough for it to refuse. */
export const encodedTable = (file: File) => encoded(file.slice(0, TABLE_BYTES + 1));
