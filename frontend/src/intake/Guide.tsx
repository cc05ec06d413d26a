import { Link } from "react-router";
import { Card } from "../ui";

const KINDS = {
  "A pool with genotypes":
    "The RNA BAM, the ATAC BAM or both, and the donors' VCF. For ATAC, add the peaks too.",
  "A pool without genotypes":
    "The BAMs, and the number of donors. The run finds the SNPs in the reads, or takes them from a VCF of common SNPs.",
  "Alleles that are already counted": "A cellsnp-lite folder, in place of a BAM.",
  "No ATAC BAM": "The fragments file and the peaks, alone or beside the RNA BAM.",
  "One donor, or no BAM": "The count matrix alone, raw if you have it: 10x h5, mtx folder or h5ad.",
  "Hashtags or antibodies":
    "Their counts (CSV, CITE-seq-Count folder or 10x matrix), alone or beside the rest. A table can name each tag's sample.",
};

export function Guide() {
  return (
    <Card title="What to bring" className="guide">
      <dl className="stack">
        {Object.entries(KINDS).map(([kind, files]) => (
          <div key={kind}>
            <dt>
              <strong>{kind}</strong>
            </dt>
            <dd className="muted">{files}</dd>
          </div>
        ))}
        <div>
          <dt>
            <strong>Many libraries</strong>
          </dt>
          <dd className="muted">
            Queue them all from a <Link to="/new/sheet">sample sheet</Link>.
          </dd>
        </div>
      </dl>
    </Card>
  );
}
