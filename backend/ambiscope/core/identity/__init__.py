"""Who is who: donors' alleles against a VCF's genotypes, or against other libraries' donors."""

from ambiscope.core.identity.fingerprints import Fingerprints
from ambiscope.core.identity.runs import match_learned, match_runs, run_fingerprints
from ambiscope.core.identity.verdicts import Match, match_fingerprints, same_people

__all__ = [
    "Fingerprints",
    "Match",
    "match_fingerprints",
    "match_learned",
    "match_runs",
    "run_fingerprints",
    "same_people",
]
