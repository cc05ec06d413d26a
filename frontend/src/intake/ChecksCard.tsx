import { Badge, Button, Card, ErrorNotice, FindingNotice, Loading, plural } from "../ui";
import type { Checks } from "./checks";
import { FindingList } from "./FindingList";

export function ChecksCard({ checks }: { checks: Checks }) {
  const of = (level: string) => (checks.data ?? []).filter((finding) => finding.level === level);
  const [refusals, warnings, fine] = [of("refusal"), of("warning"), of("fine")];
  const unchecked = of("unchecked");
  const tally = (
    <span className="row" role="status">
      {refusals.length > 0 && <Badge tone="refusal">{plural(refusals.length, "refusal")}</Badge>}
      {warnings.length > 0 && <Badge tone="warning">{plural(warnings.length, "warning")}</Badge>}
      {unchecked.length > 0 && <Badge tone="unchecked">{unchecked.length} not checked</Badge>}
      {fine.length > 0 && <Badge tone="fine">{fine.length} fine</Badge>}
    </span>
  );
  return (
    <Card
      title="Checks"
      help="Before a large file is uploaded, only its first megabytes and its end are seen. A question mark means that this was too little to tell."
      actions={tally}
    >
      {[...refusals, ...warnings].map((finding, index) => (
        <FindingNotice key={index} finding={finding} />
      ))}
      <FindingList findings={unchecked} />
      <FindingList findings={fine} />
      <ErrorNotice error={checks.error} />
      {(checks.isFetching || checks.isPending) && <Loading>Checking…</Loading>}
      {!checks.isFetching && (checks.error || refusals.length > 0) && (
        <div className="row">
          <Button onClick={() => checks.refetch()}>Check again</Button>
        </div>
      )}
    </Card>
  );
}
