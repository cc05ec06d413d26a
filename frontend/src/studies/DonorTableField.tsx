import { useMutation } from "@tanstack/react-query";
import { body, client } from "../api/client";
import { Button, ErrorNotice, Field, Loading, Notice, plural } from "../ui";
import { encodedTable } from "../uploads/local";

/** The table is read at once, so that a fault in it shows before any long upload. */
export function useDonorTable() {
  const reading = useMutation({
    async mutationFn(file: File) {
      const given = { path: file.name, content: await encodedTable(file) };
      return { given, table: await body(client.POST("/api/intake/donor-table", { body: given })) };
    },
  });
  return { ...reading, isUnusable: reading.isPending || reading.isError };
}

interface Props {
  reading: ReturnType<typeof useDonorTable>;
  help?: string;
}

export function DonorTableField({ reading, help = "" }: Props) {
  const table = reading.data?.table;
  const columns = table?.columns ?? [];
  const lacking = ["sex", "condition"].filter((column) => !columns.includes(column));
  return (
    <div className="stack tight">
      <Field
        label="Donor table"
        help={`Optional. CSV or TSV with the columns donor, sex, condition and any others. ${help}`}
      >
        {(ids) => (
          <input
            {...ids}
            type="file"
            onChange={({ target }) => {
              if (target.files?.[0]) reading.mutate(target.files[0]);
              target.value = ""; // so that a mended file can be chosen again
            }}
          />
        )}
      </Field>
      {reading.isPending && <Loading>Reading {reading.variables.name}…</Loading>}
      {reading.variables && !reading.isPending && (
        <div className="added-table">
          <p className="small" role="status">
            <strong>{reading.variables.name}</strong>
            {table && `: ${plural(Object.keys(table.rows ?? {}).length, "donor")}`}
            {columns.length > 0 && `, with ${columns.join(", ")}.`}
          </p>
          <Button
            variant="quiet"
            aria-label={`Remove ${reading.variables.name}`}
            onClick={reading.reset}
          >
            Remove
          </Button>
        </div>
      )}
      {table && lacking.length > 0 && (
        <Notice tone="info">It has no column headed {lacking.join(" or ")}.</Notice>
      )}
      <ErrorNotice error={reading.error} />
    </div>
  );
}
