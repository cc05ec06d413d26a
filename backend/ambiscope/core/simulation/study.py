"""A study as the files that a lab would have, with the truth beside them."""

from pathlib import Path

import numpy as np
import pandas as pd

from ambiscope.base.modalities import TRAITS
from ambiscope.base.progress import Progress, as_share_of, silent
from ambiscope.base.run_folder import new_folder
from ambiscope.core.simulation.cohort import Cohort, library_pool, make_cohort
from ambiscope.core.simulation.feature_files import write_gtf, write_peaks
from ambiscope.core.simulation.files import BAMS, GTF, PEAKS, VCF, make_modality, write_truth
from ambiscope.core.simulation.study_scenario import StudyScenario
from ambiscope.core.simulation.truth import make_truth
from ambiscope.core.simulation.vcf_file import write_vcf

SHEET, DONOR_TABLE = "sheet.tsv", "donor_table.tsv"
_CALLED_PEAKS, _PEAK_JITTER = 0.85, 60  # the share that a library calls, and bases at each end


def simulate_study(
    scenario: StudyScenario, seed: int, out: Path, threads: int = 1, progress: Progress = silent
) -> None:
    with new_folder(out) as folder:
        cohort = make_cohort(scenario, seed)
        write_shared_files(cohort, folder)
        for library, name in enumerate(cohort.library_names):
            report = as_share_of(progress, "Simulating libraries", library, scenario.libraries)
            write_library(cohort, library, folder / name, threads, report)


def write_shared_files(cohort: Cohort, folder: Path) -> None:
    """The sheet, the donor table, the VCF, the genes, and the mistakes that were planted."""
    people, design, made = cohort.people, cohort.design, cohort.scenario.made
    listed = (people.listed, people.listed_male, people.listed_copies.__getitem__)
    write_vcf(folder / VCF, cohort.genome, people, *listed)
    write_gtf(folder / GTF, cohort.genome)
    sheet = [
        {"name": name}
        | {TRAITS[m].bam_role: f"{name}/{BAMS[m]}" for m in made}
        | ({"peaks": f"{name}/{PEAKS}"} if "atac" in made else {})
        | {"gtf": GTF, "vcf": VCF, "donors": ";".join(people.names[i] for i in sorted(donors))}
        for name, donors in zip(cohort.library_names, design.listed, strict=True)
    ]
    donors = {
        "donor": people.names,
        "sex": np.where(design.listed_male, "male", "female"),
        "condition": np.where(design.diseased, "disease", "healthy"),
    }
    name_of = dict(zip([None, *range(len(people.names))], ["", *people.names], strict=True))
    mistakes = [
        (cohort.library_names[each.library], each.kind, name_of[each.expected], name_of[each.found])
        for each in design.mistakes
    ]
    (folder / "truth").mkdir()
    for file, table in {
        SHEET: pd.DataFrame(sheet),
        DONOR_TABLE: pd.DataFrame(donors)[: cohort.scenario.people],
        "truth/mistakes.tsv": pd.DataFrame(
            sorted(mistakes), columns=["library", "kind", "expected", "found"]
        ),
    }.items():
        table.to_csv(folder / file, sep="\t", index=False)


def write_library(
    cohort: Cohort, library: int, folder: Path, threads: int = 1, progress: Progress = silent
) -> None:
    """One library's reads, peaks and truth. It needs none of the others."""
    folder.mkdir()
    pool = library_pool(cohort, library)
    tallies = {
        plan.modality: make_modality(pool, plan, folder / BAMS[plan.modality], threads, progress)[0]
        for plan in pool.plans
    }
    if "atac" in tallies:
        spans = cohort.genome.peaks.spans
        if cohort.scenario.own_peaks:
            rng = np.random.default_rng([pool.plans[-1].key, library, 2])
            spans = spans[rng.random(len(spans)) < _CALLED_PEAKS]
            spans = spans + rng.integers(-_PEAK_JITTER, _PEAK_JITTER, spans.shape)
        write_peaks(folder / PEAKS, cohort.genome, spans)
    write_truth(folder / "truth", pool, make_truth(pool, tallies), cohort.seed, None)
