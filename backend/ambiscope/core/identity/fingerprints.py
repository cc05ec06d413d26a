"""What each donor's singlets say of their genotypes: likelihoods, with no prior in them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ambiscope.base.arrays import F32, F64, I64, U8, Array, row_of_items, take_rows
from ambiscope.base.counts import ALT, CERTAIN, OTHER, Counts, Genotypes, Sites
from ambiscope.base.counts_file import take_sites
from ambiscope.base.run_folder import Table
from ambiscope.base.user_files.barcodes import as_bytes
from ambiscope.core.inputs.contigs import is_diploid
from ambiscope.core.model import params
from ambiscope.core.variants.alleles import find_sites

# The best covered sites and a donor's deepest singlets say all that the others would.
_MOST_SITES, _MOST_CELLS = 30_000, 200
_ALT_SHARE = np.array([0, 0.5, 1], np.float32)  # by copies of ALT


@dataclass(frozen=True)
class Fingerprints:
    donors: tuple[str, ...]
    sites: Sites
    likelihood: U8  # [site, donor, ALT copies], in proportion; all zero where nothing is known
    cells: U8  # [site, donor]: the droplets that it rests on, up to CERTAIN for a VCF's genotype

    @classmethod
    def of_vcf(cls, sites: Sites, genotypes: Genotypes) -> Self:
        known = np.where(genotypes.probability.any(axis=2), np.uint8(CERTAIN), np.uint8(0))
        return cls(genotypes.donors, sites, genotypes.probability, known)

    def of_donors(self, names: list[str]) -> "Fingerprints":
        chosen = [self.donors.index(name) for name in names]
        arrays = self.likelihood[:, chosen], self.cells[:, chosen]
        return Fingerprints(tuple(names), self.sites, *arrays)

    def at(self, sites: Sites) -> "Fingerprints":
        """At another list of sites, with their REF and ALT."""
        if sites is self.sites:
            return self
        cells = np.zeros((len(sites), len(self.donors)), np.uint8)
        likelihood = np.zeros((*cells.shape, 3), np.uint8)
        if len(self.sites):
            row, found, swapped = find_sites(sites, self.sites)
            likelihood[found], cells[found] = self.likelihood[row[found]], self.cells[row[found]]
            likelihood[swapped] = likelihood[swapped, :, ::-1]
        return Fingerprints(self.donors, sites, likelihood, cells)

    def floored(self, rows: Array | slice, donor: int | slice) -> F32:
        """The likelihoods as floats, with no genotype ruled out."""
        return self.likelihood[rows, donor] + np.float32(0.5)


def as_likelihood(log: Array) -> U8:
    """From logarithms, whose last axis is the copies of ALT."""
    return np.asarray(np.rint(CERTAIN * np.exp(log - log.max(axis=-1, keepdims=True))), np.uint8)


class _Seen(NamedTuple):
    """One donor's molecules, with an entry for each droplet, modality and site."""

    site: I64
    alt: F32
    total: F32
    rho: F32


def take_fingerprints(counts: Counts, droplets: Table, soups: Mapping[str, Table]) -> Fingerprints:
    """Of every donor with singlets. `soups` has each capture's `donor` and `soup_share`.

    Its keys are the values of the droplets' `capture`, or "" where they are of one.
    """
    singlet = np.flatnonzero(droplets["call"] == "singlet")
    rows = np.searchsorted(counts.barcodes, as_bytes(droplets["barcode"][singlet].tolist()))
    depth = sum(np.diff(found.molecules.start)[rows] for found in counts.modalities.values())
    order = np.argsort(-np.asarray(depth), kind="stable")
    singlet, rows = singlet[order], rows[order]
    donor = droplets["donor"][singlet]
    names = tuple(name for soup in soups.values() for name in soup["donor"] if name in donor)
    names = tuple(dict.fromkeys(names))
    best = _best_covered(counts)
    number = np.full(len(counts.sites), -1)
    number[best] = np.arange(len(best))

    log, cells = np.zeros((len(best), len(names), 3)), np.zeros((len(best), len(names)))
    for capture, soup in soups.items():
        here, seen = droplets["capture"][singlet] == capture if capture else True, {}
        for name in names:
            if len(own := np.flatnonzero(here & (donor == name))[:_MOST_CELLS]):
                rho = {m: droplets[f"rho_{m}"][singlet[own]] for m in _estimated(counts, droplets)}
                seen[name] = _seen(counts, rows[own], rho, number)
        shares = dict(zip(soup["donor"], np.nan_to_num(soup["soup_share"]), strict=True))
        for name, others in _soup_of_others(seen, shares, len(best)).items():
            column, found = names.index(name), seen[name]
            cells[:, column] += np.bincount(found.site, minlength=len(best))
            for copies, values in enumerate(_log_likelihood(found, others, shares[name])):
                log[:, column, copies] += np.bincount(found.site, values, len(best))
    likelihood = as_likelihood(log) * (cells > 0)[:, :, None]
    sites = take_sites(counts.sites, best)
    return Fingerprints(names, sites, likelihood, np.minimum(cells, CERTAIN).astype(np.uint8))


def _estimated(counts: Counts, droplets: Table) -> list[str]:
    return [m for m in counts.modalities if m in counts.with_alleles and f"rho_{m}" in droplets]


def _best_covered(counts: Counts) -> I64:
    """Outside X, Y and chrM, where a cell's alleles need not follow its genotype."""
    sites = counts.sites
    each = (np.bincount(c.molecules.site, minlength=len(sites)) for c in counts.modalities.values())
    coverage = np.sum(list(each), axis=0)
    diploid = np.array([is_diploid(name) for name in sites.contigs], np.bool_)[sites.contig]
    coverage *= diploid | ~diploid.any()
    return np.sort(np.argsort(-coverage, kind="stable")[: min(_MOST_SITES, (coverage > 0).sum())])


def _seen(counts: Counts, rows: I64, rho: Mapping[str, Array], number: I64) -> _Seen:
    parts = []
    for m, found in counts.modalities.items():
        if m in rho:
            molecules = found.molecules
            start, calls = take_rows(molecules.call_start[molecules.start], rows)
            site, allele = number[molecules.site[calls]], molecules.allele[calls]
            used = (site >= 0) & (allele != OTHER)
            keys = (row_of_items(start).astype(np.int64) << 32 | site)[used]
            keys, entry, total = np.unique(keys, return_inverse=True, return_counts=True)
            alt = np.bincount(entry, allele[used] == ALT, len(keys))
            ambient = np.nan_to_num(rho[m].astype(float), nan=params.USUAL_RHO)[keys >> 32]
            parts.append((keys & 0xFFFFFFFF, *(x.astype("f4") for x in (alt, total, ambient))))
    return _Seen(*map(np.concatenate, zip(*parts, strict=True)))


def _soup_of_others(seen: dict[str, _Seen], shares: dict[str, float], n: int) -> dict[str, F64]:
    """For each donor and site, the ALT fraction of the rest of the soup.

    It comes from the other donors' cells, so that no molecule explains itself.
    """
    alt, total = np.zeros((2, len(seen), n))
    for row, own in enumerate(seen.values()):
        alt[row], total[row] = (np.bincount(own.site, w, n) for w in (own.alt / own.total, None))
    share = np.array([shares[name] for name in seen])
    # A donor's cells count by their share of the soup, as far as they are enough to show it.
    weight = (share[:, None] + 1e-6) / (total + params.PSEUDO_COUNT)
    alt, total = ((weight * each).sum(axis=0) - weight * each for each in (alt, total))
    mean = alt.sum(axis=1, keepdims=True) / (total.sum(axis=1, keepdims=True) + 1e-12)
    vague = (1 - share[:, None] + 1e-6) / params.FEW
    return dict(zip(seen, (alt + vague * mean) / (total + vague), strict=True))


def _log_likelihood(seen: _Seen, others: F64, share: float) -> tuple[Array, Array, Array]:
    """Of each entry, by copies of ALT. `share` is the donor's own of the soup."""
    # The others' cells hold some of this donor's soup too.
    foreign = seen.rho * np.float32(1 - share) / (1 - np.float32(share) * seen.rho + 1e-6)
    chance = (1 - foreign) * _ALT_SHARE[:, None] + foreign * others[seen.site].astype(np.float32)
    chance = chance.clip(params.ALLELE_BIAS, 1 - params.ALLELE_BIAS)
    log = seen.alt * np.log(chance) + (seen.total - seen.alt) * np.log1p(-chance)
    # One droplet, which may be a doublet after all, cannot rule a genotype out.
    none, both, two = np.maximum(np.exp(log - log.max(axis=0)), params.ALLELE_BIAS)
    # Genes are transcribed in bursts, so a heterozygous cell often shows one allele only.
    return np.log(none), np.log(both / 2 + (none + two) / 4), np.log(two)
