"""What a random pool is to be like. Every choice is drawn, and none is tuned."""

from dataclasses import dataclass

import numpy as np

# Each with its share of the pools.
SOURCES = {"simulator": 0.4, "second generator": 0.4, "real cells": 0.14, "real alleles": 0.06}
KINSHIPS = {"outbred": 0.55, "inbred": 0.15, "siblings": 0.15, "hybrid": 0.15}
GENOTYPES = {
    "right": 0.3,
    "wrong": 0.15,  # a share of the calls is off by one copy
    "lost": 0.08,  # a share is 0/0, as in calls from RNA
    "no reference": 0.05,  # 0/0 is written as unknown, as in merged VCFs
    "few sites": 0.07,
    "few donors": 0.15,
    "absent": 0.2,
}


@dataclass(frozen=True)
class Plan:
    seed: int
    source: str
    donors: int
    cells: int  # droplets that hold any
    skew: float  # the largest donor over the smallest
    other_soup: bool  # the donors' shares of the soup are not those of the cells
    rho: float
    doublets: float
    depth: int
    empty_depth: int  # 0 for no empty droplets
    kinship: str
    genotypes: str
    fault: float  # from 0 to 1: how bad the genotypes are, of their kind
    multiome: bool

    @property
    def empties(self) -> int:
        return 6 * self.cells * (self.empty_depth > 0)


def draw_plan(seed: int) -> Plan:
    rng = np.random.default_rng([seed, 0])

    def one_of(shares: dict[str, float]) -> str:
        return str(rng.choice(list(shares), p=list(shares.values())))

    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    source, kinship, genotypes = one_of(SOURCES), one_of(KINSHIPS), one_of(GENOTYPES)
    donors = max(int(between(1, 33)), {"siblings": 2, "hybrid": 3}.get(kinship, 1))
    if source == "real cells":  # their own soup, which only genes would show, is not known
        donors = max(donors, 2)
    if source == "real alleles":
        donors, kinship = 4, "outbred"
    depth = round(between(800, 5000))
    return Plan(
        seed=seed,
        source=source,
        donors=donors,
        cells=round(between(max(200, 25 * donors), 1200)),
        skew=200 ** rng.random() ** 2,
        other_soup=bool(rng.random() < 0.5),
        rho=0.01 + 0.69 * rng.random() ** 2,
        doublets=0.3 * rng.random(),
        depth=depth,
        empty_depth=int(rng.choice([0, 5, 20, depth // 10])),
        kinship=kinship,
        genotypes="right" if donors == 1 and genotypes in ("few donors", "absent") else genotypes,
        fault=rng.random(),
        multiome=bool(rng.random() < 0.3) and source == "simulator",
    )
