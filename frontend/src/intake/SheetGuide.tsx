import { Card } from "../ui";
import { useRunForm } from "./form";

const EXAMPLE = `name,rna_bam,vcf,donors
pool1,a.bam,all.vcf.gz,D1;D2
pool2,b.bam,all.vcf.gz,D3;D4`;

export function SheetGuide() {
  const { roles, settings } = useRunForm();
  const names = (fields: { name: string }[]) => (
    <code>{fields.map(({ name }) => name).join(", ")}</code>
  );
  return (
    <Card title="What a sheet holds" className="guide">
      <pre>{EXAMPLE}</pre>
      <p className="muted">
        A path names a file that you drop here, a file on the server, or an earlier upload. A column{" "}
        <code>folder</code> can name a whole Cell Ranger, ARC or STARsolo folder instead.
      </p>
      <p className="muted">
        A column <code>run</code> names one of your runs, which a study takes as it is. In a study,{" "}
        <code>donors</code> are the donors that a library is checked against.
      </p>
      <p className="muted">Columns for files: {names(roles)}.</p>
      <p className="muted">Columns for settings: {names(settings)}.</p>
    </Card>
  );
}
