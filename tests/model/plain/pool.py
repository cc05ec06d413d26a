"""One pass over a pool's alleles, from the state that production's pass starts from."""

from types import SimpleNamespace

import numpy as np
from scipy.special import softmax

from ambiscope.base.counts import OTHER
from tests.model.plain import calls as call_rules
from tests.model.plain import genotypes, likelihood


def prepared_calls(counts, start):
    """The base errors, the blocks, and the tested droplets' calls at the sites in use."""
    table = call_rules.call_table(counts, start.used, start.reads)
    table["is_call"] = table.allele != OTHER
    table["length"] = table.groupby(["modality", "molecule"]).is_call.transform("sum")
    table = table[table.site >= 0]
    seen = table[table.barcode.isin([*start.tested, *start.empty])]
    error = np.array([call_rules.base_errors(bases) for _, bases in seen.groupby("modality")])

    calls = table[table.barcode.isin(start.tested) & table.is_call].copy()
    calls["droplet"] = calls.barcode.map({row: d for d, row in enumerate(start.tested)})
    calls["error"] = error[calls.modality, calls.quality]
    calls["before"], calls["h"], calls["y"] = call_rules.histories(calls)
    block = call_rules.linkage_blocks(counts.sites, start.used, start.given[:, : start.n_genotyped])
    calls["redundant"] = call_rules.redundant(calls, block)
    return error, block, calls.reset_index(drop=True)


def one_pass(counts, start, wrong, rho):
    """The soup's shares after the pass are taken from production, since (12) is not rebuilt."""
    error, block, calls = prepared_calls(counts, start)
    n_sites, n_donors = start.fraction_before.shape
    before = start.fraction_before.astype(float), start.soup_share_before
    own, evidence = {}, np.zeros((n_sites, n_donors, 3))
    for d, rows in calls.groupby("droplet"):
        if (i := start.member_of[d]) >= 0:
            own[d] = genotypes.member_evidence(rows, rho[d], *before, i)
            evidence[:, i] += own[d]

    frequency = genotypes.frequency(start.given[:, : start.n_genotyped])
    shares = [*wrong, *np.zeros(n_donors - len(wrong))]
    prior = np.stack(
        [genotypes.prior(start.given[:, i], frequency, w) for i, w in enumerate(shares)], 1
    )
    with np.errstate(divide="ignore"):
        log_posterior = np.log(prior) + evidence
    posterior = softmax(log_posterior, axis=-1)  # (9)

    # Production's, which `test_genotypes` checks: a long history magnifies their last digit
    two = np.maximum(start.fraction - start.het / 2, 0)
    seen_by_call = np.stack([np.maximum(1 - start.het - two, 0), start.het, two], -1, dtype=float)
    seen_by_call = seen_by_call[calls.site]
    for d, rows in calls.groupby("droplet"):
        if (i := start.member_of[d]) >= 0:
            held_out = log_posterior[rows.site, i] - own[d][rows.site]  # (10)
            seen_by_call[rows.index, i] = softmax(held_out, axis=-1)

    members = calls[start.member_of[calls.droplet] >= 0]
    donor = start.member_of[members.droplet]
    margin = genotypes.leak_margin(
        members,
        seen_by_call[members.index, donor],
        start.given[members.site, donor] * (donor < start.n_genotyped)[:, None],
        rho[members.droplet, members.modality],
        (before[0] @ before[1])[members.site],
        n_sites,
    )

    # Production's leaky sites, so that one on the threshold cannot upset every curve
    kept = calls[~calls.redundant & ~start.leaky[calls.site]]
    ratios = {
        (d, m): likelihood.ratios(rows, seen_by_call[rows.index], start.soup_share)
        for (d, m), rows in kept.groupby(["droplet", "modality"])
    }
    return SimpleNamespace(
        error=error,
        block=block,
        calls=calls,
        kept=kept,
        frequency=frequency,
        evidence=evidence,
        posterior=posterior,
        seen_by_call=seen_by_call,
        leak_margin=margin,
        ratios=lambda d, m: ratios.get((d, m), np.ones((0, n_donors))),
    )
