"""The droplet table's columns: each name, type and meaning, once."""

from dataclasses import dataclass
from typing import Literal, get_args

from ambiscope.base.counts import MODALITIES, Modality
from ambiscope.base.modalities import TRAITS

Call = Literal["singlet", "doublet", "empty", "ambiguous"]
CALLS: tuple[Call, ...] = get_args(Call)
CALL_POSTERIOR = 0.9
# Fractions are rounded once, so that the file, the database and the page hold the same number.
DECIMALS = 6
DTYPES = {"text": "object", "integer": "Int64", "number": "float64"}  # in pandas, by kind


@dataclass(frozen=True)
class Column:
    """Any column but `barcode` and `call` may be missing: None or NaN, and blank in a file."""

    name: str
    kind: Literal["text", "integer", "number"]
    meaning: str
    # The run format that brought it. In a run of an older format, it is read as blank.
    since: int = 1


def _estimates(m: Modality) -> list[Column]:
    label = TRAITS[m].label
    return [
        Column(f"rho_{m}", "number", f"Ambient fraction of {label}: the posterior median"),
        Column(f"rho_{m}_lo", "number", "Lower end of its 95% interval"),
        Column(f"rho_{m}_hi", "number", "Upper end of its 95% interval"),
        Column(f"rho_{m}_ml", "number", "Maximum of the allele likelihood, as in ambimux"),
        Column(f"n_{m}", "integer", f"{label} molecules"),
        Column(f"n_{m}_informative", "integer", "Molecules in the model that tell donors apart"),
    ]


def _diagnostics(m: Modality) -> list[Column]:
    label = TRAITS[m].label
    return [
        Column(f"mito_{m}", "number", f"Mitochondrial share of {label} molecules"),
        Column(f"rho_{m}_alleles", "number", f"Ambient fraction of {label} from alleles alone"),
        Column(f"rho_{m}_features", "number", "The same from feature counts alone"),
        Column(f"rho_{m}_from_prior", "integer", "1 where the estimate is mostly the run's prior"),
        Column(f"donor_{m}", "text", f"The donor that {label} alone would name"),
    ]


DROPLET_COLUMNS: tuple[Column, ...] = (
    Column("barcode", "text", "As spelled in the input"),
    Column("call", "text", "singlet, doublet, empty or ambiguous"),
    Column("donor", "text", "A singlet's donor, or the first of a doublet's"),
    Column("donor2", "text", "A doublet's second donor, who may be the first again, or blank"),
    Column("p_empty", "number", "Posterior probability of no cell"),
    Column("p_singlet", "number", "Posterior probability of one cell"),
    Column("p_doublet", "number", "Posterior probability of two cells that can be told from one"),
    *(column for m in MODALITIES for column in _estimates(m)),
    Column("n_genes", "integer", "Genes with a molecule"),
    Column("n_peaks", "integer", "Peaks with a fragment"),
    Column("share_in_genes", "number", "Share of RNA molecules in genes"),
    Column("share_in_peaks", "number", "Share of ATAC fragments in peaks"),
    *(column for m in MODALITIES for column in _diagnostics(m)),
    Column("rho_atac_intra", "number", "Ambient fraction inside peaks, from alleles alone"),
    Column("rho_atac_inter", "number", "Ambient fraction outside peaks, from alleles alone"),
    Column("cluster", "text", "The given cell type, or the group of similar cells that was found"),
    Column("best_guess", "text", "The likeliest identity: empty, a donor, or two joined by +"),
    Column("p_best_guess", "number", "Its posterior probability"),
    Column("runner_up", "text", "The next likeliest identity"),
    Column("p_runner_up", "number", "Its posterior probability"),
    Column("tss_enrichment", "number", "ATAC cuts at genes' starts over those 2 kb away", since=2),
    Column("nucleosome_signal", "number", "ATAC fragments with one nucleosome over none", since=2),
    Column(
        "doublet_score", "number", "Two cells, without alleles: 1 is 90% sure, 2 is 99%", since=2
    ),
    Column("capture", "text", "Its capture, where the input holds several", since=2),
    *(
        Column(f"removed_{m}", "number", "Share of its counts that correction removed", since=2)
        for m in MODALITIES
    ),
)

DONOR_COLUMNS: tuple[Column, ...] = (
    Column("donor", "text", "As named in the VCF, or unknown1, unknown2, ... for others"),
    Column("cell_share", "number", "The donor's share of the cells"),
    Column("soup_share", "number", "The donor's share of the soup"),
    Column("singlets", "integer", "Singlets called"),
    Column("status", "text", "genotyped, learned, or absent (listed, but with no cells)"),
    Column("genotype_error", "number", "Share of the given genotypes that the cells contradict"),
)
