/** What kind of run the files make, or what they still lack, in a biologist's words. */

import type { Role } from "./form";
import { inRole, type Item } from "./items";

export interface Plan {
  isComplete: boolean;
  text: string;
}

const SURFACE = {
  hashtags: "Hashtags give each droplet its sample.",
  antibodies: "The antibodies' counts are corrected for their soup.",
};

const lacking = (text: string): Plan => ({ isComplete: false, text });

export const hasAlleles = (items: Item[]) =>
  inRole(items, "rna_bam", "atac_bam", "cellsnp", "atac_cellsnp").length > 0;

export function awaited(items: Item[]) {
  const names = items.filter((item) => item.isAwaited && item.role).map((item) => item.name);
  if (names.length === 0) return undefined;
  return lacking(`Add ${names.join(", ")} again. What was sent already is not sent twice.`);
}

/** A role that takes one input and has been given several. */
export function overfilled(items: Item[], roles: Role[]) {
  const role = roles.find(({ name, many }) => !many && inRole(items, name).length > 1);
  return (
    role &&
    lacking(`Only one input can be “${role.title}”. Remove the others, or change their roles.`)
  );
}

export function lackingDonors(hasGenotypes: boolean, poolSize?: number | null) {
  if (hasGenotypes || poolSize) return undefined;
  return lacking("Add the donors' genotypes, or say how many donors are in the pool.");
}

export function planOf(items: Item[], hasGenotypes: boolean, poolSize?: number | null): Plan {
  const has = (...roles: string[]) => inRole(items, ...roles).length > 0;
  const surface = Object.entries(SURFACE)
    .map(([role, text]) => (has(role) ? ` ${text}` : ""))
    .join("");
  if (has("fragments") && !has("peaks", "matrix")) {
    return lacking("Add the peaks (a BED file) in which to count the fragments.");
  }
  if (!hasAlleles(items)) {
    if (!has("matrix", "fragments")) {
      if (surface) return { isComplete: true, text: `No genes or alleles.${surface}` };
      return lacking("Add a BAM, ATAC fragments, a cellsnp-lite folder or a count matrix.");
    }
    return {
      isComplete: true,
      text: `${has("fragments") ? "No alleles" : "Matrix only"}: cells are called, and their ambient fractions come from gene or peak counts alone. No donors are assigned.${surface}`,
    };
  }
  const findsSnps = has("rna_bam", "atac_bam") && !has("vcf");
  if (findsSnps && has("cellsnp", "atac_cellsnp")) {
    return lacking("Add the VCF that cellsnp-lite used, to count the BAM at the same SNPs.");
  }
  const lack = lackingDonors(hasGenotypes, poolSize);
  if (lack) return lack;
  const [rna, atac] = [has("rna_bam", "cellsnp"), has("atac_bam", "atac_cellsnp", "fragments")];
  const kind = rna && atac ? "multiome" : rna ? "RNA" : "ATAC";
  const donors = hasGenotypes
    ? "droplets are matched to the donors' genotypes"
    : `${findsSnps ? "SNPs are found in the reads, " : ""}${poolSize} donors are learned from the cells`;
  return {
    isComplete: true,
    text: `A pooled ${kind} library: ${donors}, and each droplet gets its ambient fraction.${surface}`,
  };
}
