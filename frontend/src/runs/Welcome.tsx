import { Link } from "react-router";
import { Card, Page } from "../ui";
import { DemoButton } from "./DemoButton";

const STEPS = {
  "1. Bring a pool":
    "Drop in the BAMs of an RNA, ATAC or multiome library and your donors' VCF. They are checked before they are sent.",
  "2. See what is ambient":
    "Each droplet gets its donor, and the share of its molecules that came from the soup: the ambient fraction (ρ).",
  "3. Choose the cutoffs":
    "Drag a cutoff, see what it costs each donor and cell type, and download the barcodes that pass.",
};

/** Stands in for the list of runs while there are none. */
export function Welcome() {
  return (
    <div className="welcome">
      <Page
        title="How much of each droplet is ambient?"
        lead="Quality control for pooled single-cell RNA, ATAC and multiome experiments."
      >
        <div className="row">
          <Link className="button primary" to="/new">
            Start with your files
          </Link>
          <DemoButton />
          <DemoButton kind="study" />
          <span className="muted small">
            They simulate one small pool, and six with swapped donors.
          </span>
        </div>
        <div className="welcome-steps">
          {Object.entries(STEPS).map(([title, text]) => (
            <Card key={title} title={title}>
              <p className="muted">{text}</p>
            </Card>
          ))}
        </div>
      </Page>
    </div>
  );
}
