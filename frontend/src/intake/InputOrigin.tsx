import { api } from "../api/client";
import { formatTime } from "../ui";

/** Where an input that the server has came from. Only its owner is told. */
export function InputOrigin({ id }: { id: string }) {
  const file = api.useQuery("get", "/api/files").data?.find((one) => one.id === id);
  if (!file) return null;
  if (file.server_path) {
    const folder = file.server_path.slice(0, file.server_path.lastIndexOf("/"));
    return <>on the server, in {folder}</>;
  }
  const label = file.label && `, renamed to ${file.label}`;
  return (
    <>
      uploaded {formatTime(file.created_at)}
      {label}
    </>
  );
}
