import type { Schemas } from "./client";

type Modality = Schemas["Dashboard"]["modalities"][number];

/** How the page names each modality. It does not compile until a new one has its row. */
export const TRAITS: Record<Modality, { label: string; features: string }> = {
  rna: { label: "RNA", features: "Genes" },
  atac: { label: "ATAC", features: "Peaks" },
};

export const MODALITIES = Object.keys(TRAITS) as Modality[];
