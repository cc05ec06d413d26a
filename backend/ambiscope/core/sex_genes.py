"""The genes that tell a donor's sex."""

from collections.abc import Sequence

# Of human and mouse, in upper case. Those of Y are outside its part that X shares, and are on in
# every tissue.
_XIST = {"XIST", "ENSG00000229807"}
_Y_GENES = {"RPS4Y1", "DDX3Y", "EIF1AY", "EIF2S3Y", "KDM5D", "UTY", "USP9Y", "ZFY"}
_Y_GENES |= {"ENSG00000129824", "ENSG00000067048", "ENSG00000198692"}  # the first three, by ID
STRAY = 2e-5  # a share of the molecules that mismapped reads could reach


def sex_genes(names: Sequence[str]) -> tuple[list[int], list[int]]:
    """The places of XIST, and of the Y chromosome's genes."""
    # With two species, a name has its genome in front.
    plain = [name.rpartition("_")[2].partition(".")[0].upper() for name in names]
    xist, y = ([i for i, name in enumerate(plain) if name in kind] for kind in (_XIST, _Y_GENES))
    return xist, y
