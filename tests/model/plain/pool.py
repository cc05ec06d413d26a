"""One pass over a pool's alleles, from the state that production's pass starts from."""

from functools import cache
from types import SimpleNamespace

import numpy as np
from scipy.special import softmax

from ambiscope.base.counts import OTHER
from tests.model.plain import calls as call_rules
from tests.model.plain import genotype_priors, genotypes, likelihood, soup_shares
from tests.model.plain.genotype_priors import COPIES


def prepared_calls(counts, start):
    """The errors before u, the blocks, the tested droplets' calls and the empty ones' bases."""
    table = call_rules.call_table(counts, start.used, start.reads)
    table["is_call"] = table.allele != OTHER
    table["length"] = table.groupby(["modality", "molecule"]).is_call.transform("sum")
    table = table[table.site >= 0]
    seen = table[table.barcode.isin([*start.tested, *start.empty])]
    error = np.array([call_rules.base_errors(bases) for _, bases in seen.groupby("modality")])

    calls = table[table.barcode.isin(start.tested) & table.is_call].copy()
    calls["droplet"] = calls.barcode.map({row: d for d, row in enumerate(start.tested)})
    calls["error"] = np.minimum(start.swaps * error[calls.modality, calls.quality], 0.25)
    calls["before"], calls["h"], calls["y"] = call_rules.histories(calls)
    block = call_rules.linkage_blocks(counts.sites, start.used, start.given)
    calls["redundant"] = call_rules.redundant(calls, block)
    return error, block, calls.reset_index(drop=True), table[table.barcode.isin(start.empty)]


def sampled_calls(calls, n_sites):
    """[site, REF | ALT]: each droplet's sampled call in each modality."""
    turn = 2 * calls.droplet + calls.modality + calls.site
    m = calls.groupby(["droplet", "modality", "site"]).allele.transform("size")
    first, found = calls[calls.before == turn % m.clip(upper=15)], np.zeros((n_sites, 2))
    np.add.at(found, (first.site, first.allele), 1)
    return found


def priors(calls, start, without, p, eta):
    """Equations 8 and 13 as [site, donor, copies], `without` one call of that allele."""
    vcf, each = start.given, []
    for i, weights in enumerate(start.weights):
        g = np.ones((len(vcf), 3))
        if i < start.n_genotyped:
            given, g = vcf[:, i], genotype_priors.population(p, eta)
        else:
            others = sampled_calls(calls[start.member_of[calls.droplet] != i], len(vcf))
            others[:, without] -= others[:, without] > 0
            given = genotype_priors.not_genotyped(others, start.ancestry[i], vcf, p, eta)
        each.append(genotype_priors.prior(given, g, weights))
    return np.stack(each, axis=1)


def one_pass(counts, start, rho):
    error, block, calls, of_empties = prepared_calls(counts, start)
    n_sites, n_donors = start.fraction_before.shape
    before = start.fraction_before.astype(float), start.soup_share_before
    mean_rho, taken = rho[start.member_of >= 0].mean(), before[0] @ before[1]
    if start.soup_taken_before is not None:
        taken = (1 - mean_rho) * taken + mean_rho * start.soup_taken_before
    members = calls[start.member_of[calls.droplet] >= 0]
    donor, site = start.member_of[members.droplet], members.site.to_numpy()
    own, evidence = np.zeros((len(calls), 3)), np.zeros((n_sites, n_donors, 3))
    for d, rows in members.groupby("droplet"):
        member = start.member_of[d], start.het_before, start.membership[d]
        of_member = genotypes.member_evidence(rows, rho[d], taken, *before, *member)
        own[rows.index] = of_member[rows.site]
        evidence[:, start.member_of[d]] += of_member

    sampled = sampled_calls(calls, n_sites)
    k = genotype_priors.kept(start.given, sampled * np.isin(range(n_sites), start.sites)[:, None])
    people = genotype_priors.frequency(start.given, k), genotype_priors.outbred(start.given, k)
    alt = genotype_priors.pooled(sampled, frequency := people[0])
    mix = np.array([1 - alt, alt])
    versions = np.log([priors(calls, start, allele, *people) for allele in (0, 1)]) + evidence
    posteriors = softmax(versions, axis=-1)  # (9)
    held_out = softmax(versions[:, site, donor] - own[members.index], axis=-1)  # (10)
    held_out = np.einsum("bn,bnc->nc", mix[:, site], held_out)
    posterior = np.einsum("bv,bvic->vic", mix, posteriors)
    seen_by_call = posteriors[calls.allele, calls.site]
    seen_by_call[members.index, donor] = held_out

    given = np.pad(start.given, [(0, 0), (0, n_donors - start.n_genotyped), (0, 0)])[site, donor]
    ambient, soup = rho[members.droplet, members.modality], taken[site]
    margin = genotypes.leak_margin(members, held_out, given, ambient, soup, n_sites)

    # Production's leaky sites, so that one on the threshold cannot upset everything
    in_empties = soup_shares.of_empties(of_empties, error, before[0] @ before[1])
    coverage = np.bincount(calls.site)[site]
    expected = start.expected_rho[members.droplet, members.modality]
    in_cells = soup_shares.of_members(members, held_out @ COPIES, expected, soup, coverage)
    counted = ~start.leaky[site] & (donor < start.n_genotyped)
    empties = [each[~start.leaky] for each in (posterior @ COPIES, *in_empties)]
    cells = [each[counted] for each in (posteriors[members.allele, site] @ COPIES, *in_cells)]
    sizes = np.array([(start.member_of == i).sum() for i in range(n_donors)])
    sizes[start.n_genotyped :] = 0
    shares, genotyped = sizes / sizes.sum(), np.isin(start.member_of, range(start.n_genotyped))
    seen = np.bincount(calls.site, minlength=n_sites) * np.isin(range(n_sites), start.best_sites)
    level = rho[genotyped].mean()
    feigned = soup_shares.feigned(*before, start.het_before, seen, shares, level)
    soup_share = soup_shares.fitted(empties, cells, before[1], shares, feigned, start.soup_centre)

    kept = calls[~calls.redundant & ~start.leaky[calls.site]]
    by_row = dict(iter(kept.groupby(["droplet", "modality"])))
    leanings = [likelihood.leanings(rows) for _, rows in calls.groupby("modality")]

    def of_row(d, m):
        return by_row.get((d, m), kept[:0])

    @cache
    def ratios(d, m):
        return likelihood.ratios(of_row(d, m), seen_by_call[of_row(d, m).index], soup_share)

    return SimpleNamespace(
        error=error,
        block=block,
        calls=calls,
        kept=kept,
        frequency=frequency,
        posteriors=posteriors,
        posterior=posterior,
        soup_share=soup_share,
        seen_by_call=seen_by_call,
        leak_margin=margin,
        ratios=ratios,
        leanings=lambda d, m: leanings[m].loc[of_row(d, m).molecule.unique()].to_numpy(),
    )
