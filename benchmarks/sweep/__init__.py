"""Pools drawn at random, each judged against an oracle. docs/accuracy.md describes them."""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from ambiscope.core.model.fit import fit_model
from benchmarks.harness import Bench
from benchmarks.sweep.oracle import proven_singlets
from benchmarks.sweep.plans import GENOTYPES, KINSHIPS, SOURCES, Plan, draw_plan
from benchmarks.sweep.sources import SECOND_GENERATOR, make_pool
from benchmarks.sweep.vcf import user_input
from benchmarks.sweep.verdict import Verdict, judge

POOLS = 300


def tried(plan: Plan) -> Verdict:
    given = user_input(plan, make_pool(plan))
    try:
        fit = fit_model(given.counts, given.genotypes, given.settings)
    except Exception as error:  # one pool must not cost the others
        return Verdict({}, [f"stopped by {type(error).__name__}"], [])
    return judge(plan, given, proven_singlets(given), fit)


def run(bench: Bench) -> None:
    plans = [draw_plan(bench.seed + n) for n in range(3 if bench.tiny else POOLS)]
    if not SECOND_GENERATOR.exists():
        bench.note("Without ../shared, only the simulator's pools are drawn.")
        plans = [plan for plan in plans if plan.source == "simulator"]
    verdicts = {}
    with ProcessPoolExecutor(bench.threads, get_context("spawn")) as workers:
        for plan, verdict in zip(plans, workers.map(tried, plans), strict=True):
            verdicts[plan] = verdict
            if verdict.faults or verdict.false_alerts:
                print(f"  {plan}: {verdict}", file=sys.stderr)

    def record(case: str, chosen: list[Plan], at_least: float | None = None) -> None:
        if chosen:
            right = sum(not verdicts[plan].faults for plan in chosen) / len(chosen)
            bench.record(case, "pools", len(chosen))
            bench.record(case, "share", right, at_least=at_least)

    record("right: all", plans, at_least=0.97)
    for field, kinds in (("source", SOURCES), ("kinship", KINSHIPS), ("genotypes", GENOTYPES)):
        for kind in kinds:
            record(f"right: {field} {kind}", [p for p in plans if getattr(p, field) == kind])
    for low, high in ((0, 0.1), (0.1, 0.4), (0.4, 1)):
        record(f"right: rho {low} to {high}", [p for p in plans if low < p.rho <= high])
    blank = [
        any(v > 0.5 for k, v in each.figures.items() if "blank" in k) for each in verdicts.values()
    ]
    bench.record("most of a modality's rho blank", "share", sum(blank) / len(plans))
    for fault, n in Counter(f for v in verdicts.values() for f in v.faults).most_common():
        bench.record(f"fault: {fault}", "share", n / len(plans))
    for code, n in Counter(a for v in verdicts.values() for a in v.false_alerts).most_common():
        bench.record(f"false alert: {code}", "share", n / len(plans), at_most=0.02)
