"""1,500 nuclei of RNA with no VCF, beside the same with genotypes."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from ambiscope.base.arrays import Bool
from ambiscope.base.counts import Sites
from ambiscope.base.counts_file import site_keys
from ambiscope.base.run_folder import LEARNED_GENOTYPES, Run
from ambiscope.core.identity import match_learned
from ambiscope.core.inputs.contigs import match_contigs
from ambiscope.core.inputs.vcf import read_sites
from ambiscope.core.simulation import PRESETS, Scenario, read_truth, score
from ambiscope.core.simulation.donors import alt_copies
from ambiscope.core.simulation.pool import make_pool
from benchmarks.harness import Bench
from benchmarks.pools import SMALL, rna_only

_QUIRKS = PRESETS["allele-quirks"].but(modalities="rna")


def prepare(bench: Bench) -> None:
    bench.pool(SMALL)
    bench.pool(_QUIRKS)


def run(bench: Bench) -> None:
    # Its kernels are not all among those of a run with a VCF.
    warm_up = rna_only(bench.pool(_QUIRKS.but(nuclei=100, empties=1000, donors=2, genes=500)))
    bench.ambiscope("run", warm_up.model_copy(update={"vcf": []}), "--pool-size", 2)
    for case, scenario in (("mixed", SMALL), ("allele quirks", _QUIRKS)):
        _compare(bench, case, scenario)


def _compare(bench: Bench, case: str, scenario: Scenario) -> None:
    pool, has_targets = bench.pool(scenario), scenario == SMALL
    inputs, truth = rna_only(pool), read_truth(pool)
    floor = bench.floor(inputs)
    bench.record_timing(f"{case}: floor", floor)
    alone = inputs.model_copy(update={"vcf": []})
    timing, out = bench.ambiscope("run", alone, "--pool-size", scenario.donors)
    bench.record_timing(case, timing, floor, floors=5, gb=1)
    ours, given = (score(Run(f).droplets, truth) for f in (out, bench.ambiscope("run", inputs)[1]))
    bench.record(case, "recall", ours["recall"], at_least=0.97)
    bench.record(case, "precision", ours["precision"], at_least=0.995)
    most = 1.3 * given["mae_rna"] if has_targets else None
    bench.record(case, "error", ours["mae_rna"], at_most=most)
    bench.record(case, "error with genotypes", given["mae_rna"])
    matches = sum(match.verdict == "same person" for match in match_learned(out, inputs.vcf))
    bench.record(case, "donors matched", matches, at_least=scenario.donors)
    bench.note(f"{case}: {describe_sites(pool, out)}")


def describe_sites(pool: Path, out: Path) -> str:
    """What the sites that a run found, and those of its learned genotypes, really are."""
    recipe = json.loads((pool / "truth" / "scenario.json").read_bytes())
    made = make_pool(Scenario(**recipe["scenario"]), recipe["seed"])
    snps, _ = read_sites([pool / "truth" / "genotypes.vcf.gz"])
    chance = made.plans[0].variants.alt_chance.reshape(len(snps), -1, 2)[:, :, 0]
    is_homozygous = alt_copies(made.donors.haplotypes) != 1
    is_distorted: Bool = (is_homozygous & (chance % 255 > 0)).any(axis=1)

    def tally(sites: Sites) -> str:
        contig = match_contigs(sites.contigs, snps.contigs)[sites.contig]
        among = np.isin(site_keys(snps), site_keys(replace(sites, contig=contig)))
        return (
            f"{len(sites):,}, of which {len(sites) - among.sum():,} are no SNP and "
            f"{(among & is_distorted).sum():,} are SNPs that editing or a paralogue distorts"
        )

    learned, _ = read_sites([out / LEARNED_GENOTYPES])
    return f"places with two alleles: {tally(Run(out).counts.sites)}. Learned: {tally(learned)}."
