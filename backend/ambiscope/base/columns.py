"""The droplet table's columns: each name, type and meaning, once."""

from dataclasses import dataclass
from typing import Literal, get_args

from ambiscope.base.counts import MODALITIES, Modality
from ambiscope.base.modalities import TRAITS

Call = Literal["singlet", "doublet", "empty", "ambiguous"]
CALLS: tuple[Call, ...] = get_args(Call)
CALL_POSTERIOR = 0.9
TAGGED_POSTERIOR = 0.5  # the same with hashtags, which are seldom as sure as alleles
# Fractions are rounded once, so that the file, the database and the page hold the same number.
DECIMALS = 6
ANY_RATIO = 10**6
DTYPES = {"text": "object", "integer": "Int64", "number": "float64"}  # in pandas, by kind


@dataclass(frozen=True)
class Column:
    """Any column but `barcode` and `call` may be missing: None or NaN, and blank in a file."""

    name: str
    kind: Literal["text", "integer", "number"]
    meaning: str
    # The run format that brought it. In a run of an older format, it is read as blank.
    since: int = 1
    measure: str = ""  # a numeric column's name in a sentence on a cutoff
    most: int = 1  # the highest cutoff on a "number"; most are shares


def _number(name: str, measure: str, meaning: str, since: int = 1, most: int = 1) -> Column:
    return Column(name, "number", meaning, since, measure, most)


def _integer(name: str, measure: str, meaning: str, since: int = 1) -> Column:
    return Column(name, "integer", meaning, since, measure)


def _estimates(m: Modality) -> list[Column]:
    label = TRAITS[m].label
    return [
        _number(
            f"rho_{m}",
            f"{label} ambient fraction",
            f"Ambient fraction of {label}: the posterior median",
        ),
        _number(
            f"rho_{m}_lo",
            f"lower bound of the {label} ambient fraction",
            "Lower end of its 95% interval",
        ),
        _number(
            f"rho_{m}_hi",
            f"upper bound of the {label} ambient fraction",
            "Upper end of its 95% interval",
        ),
        _number(
            f"rho_{m}_ml",
            f"{label} ambient fraction as in ambimux",
            "Maximum of the allele likelihood, as in ambimux",
        ),
        _integer(f"n_{m}", f"{label} molecules", f"{label} molecules"),
        _integer(
            f"n_{m}_informative",
            f"informative {label} molecules",
            "Molecules in the model that tell donors apart",
        ),
    ]


def _diagnostics(m: Modality) -> list[Column]:
    label = TRAITS[m].label
    return [
        _number(
            f"mito_{m}", f"{label} mitochondrial share", f"Mitochondrial share of {label} molecules"
        ),
        _number(
            f"rho_{m}_alleles",
            f"{label} ambient fraction from alleles",
            f"Ambient fraction of {label} from alleles alone",
        ),
        _number(
            f"rho_{m}_features",
            f"{label} ambient fraction from features",
            "The same from feature counts alone",
        ),
        _integer(
            f"rho_{m}_from_prior",
            f"{label} estimate from the prior",
            "1 where the estimate is mostly the run's prior",
        ),
        Column(f"donor_{m}", "text", f"The donor that {label} alone would name"),
    ]


DROPLET_COLUMNS: tuple[Column, ...] = (
    Column("barcode", "text", "As spelled in the input"),
    Column("call", "text", "singlet, doublet, empty or ambiguous"),
    Column("donor", "text", "A singlet's donor, or the first of a doublet's"),
    Column("donor2", "text", "A doublet's second donor, who may be the first again, or blank"),
    _number("p_empty", "empty posterior", "Posterior probability of no cell"),
    _number("p_singlet", "singlet posterior", "Posterior probability of one cell"),
    _number(
        "p_doublet",
        "doublet posterior",
        "Posterior probability of two cells that can be told from one",
    ),
    *(column for m in MODALITIES for column in _estimates(m)),
    _integer("n_genes", "genes", "Genes with a molecule"),
    _integer("n_peaks", "peaks", "Peaks with a fragment"),
    _number("share_in_genes", "share in genes", "Share of RNA molecules in genes"),
    _number("share_in_peaks", "share in peaks", "Share of ATAC fragments in peaks"),
    *(column for m in MODALITIES for column in _diagnostics(m)),
    _number(
        "rho_atac_intra",
        "ambient fraction inside peaks",
        "Ambient fraction inside peaks, from alleles alone",
    ),
    _number(
        "rho_atac_inter",
        "ambient fraction outside peaks",
        "Ambient fraction outside peaks, from alleles alone",
    ),
    Column("cluster", "text", "The given cell type, or the cluster of similar cells"),
    Column("best_guess", "text", "The likeliest identity: empty, a donor, or two joined by +"),
    _number("p_best_guess", "posterior of the best guess", "Its posterior probability"),
    Column("runner_up", "text", "The next likeliest identity"),
    _number("p_runner_up", "posterior of the runner-up", "Its posterior probability"),
    _number(
        "tss_enrichment",
        "TSS enrichment",
        "ATAC cuts at genes' starts over those 2 kb away",
        since=2,
        most=ANY_RATIO,
    ),
    _number(
        "nucleosome_signal",
        "nucleosome signal",
        "ATAC fragments with one nucleosome over none",
        since=2,
        most=ANY_RATIO,
    ),
    _number(
        "doublet_score",
        "doublet score",
        "Two cells, without alleles: 1 is 90% sure, 2 is 99%",
        since=2,
        most=ANY_RATIO,
    ),
    Column("capture", "text", "Its capture, where the input holds several", since=2),
    *(
        _number(
            f"removed_{m}",
            f"share of {TRAITS[m].label} counts removed",
            "Share of its counts that correction removed",
            since=2,
        )
        for m in MODALITIES
    ),
    Column("sample", "text", "A singlet's sample by its hashtag, or the first of a doublet's", 2),
    Column("sample2", "text", "A doublet's second sample, which may be the first again", 2),
    _number("p_sample", "sample posterior", "Posterior of one cell of the likeliest sample", 2),
    Column("sample_tags", "text", "The sample that the hashtags alone would name", 2),
    _integer("n_tags", "hashtag molecules", "Hashtag molecules", 2),
    _number("rho_adt", "antibody ambient fraction", "Ambient fraction of antibodies", 2),
    _integer("n_adt", "antibody molecules", "Antibody molecules", 2),
    _integer("aggregate", "aggregate flag", "1 where nearly every antibody is far too high", 2),
)

DONOR_COLUMNS: tuple[Column, ...] = (
    Column("donor", "text", "As named in the VCF, or unknown1, unknown2, ... for others"),
    Column("cell_share", "number", "The donor's share of the cells"),
    Column("soup_share", "number", "The donor's share of the soup"),
    Column("singlets", "integer", "Singlets called"),
    Column("status", "text", "genotyped, learned, or absent (listed, but with no cells)"),
    Column("genotype_error", "number", "Share of the given genotypes that the cells contradict"),
)
