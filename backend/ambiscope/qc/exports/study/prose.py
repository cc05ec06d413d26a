"""A study's methods paragraph."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ambiscope.base.modalities import TRAITS
from ambiscope.base.user_files.donor_table import SEX
from ambiscope.qc.cutoffs import LIMITS
from ambiscope.qc.droplets import titled
from ambiscope.qc.exports import prose
from ambiscope.qc.exports.prose import listed
from ambiscope.qc.study.reader import Study
from ambiscope.qc.study.selection import StudySelection


def study_methods(selection: StudySelection) -> str:
    study = selection.study
    libraries = list(study.libraries.values())
    sentences = [
        f"Each of {len(libraries)} libraries was analysed on its own.",
        *prose.how_fitted(libraries),
        *_audit(study),
        *_kept(selection),
        *_merge(study),
    ]
    if failed := len(study.summary.libraries) - len(libraries):
        sentences.insert(1, f"Another {failed} could not be analysed.")
    return " ".join(sentences)


def _audit(study: Study) -> Iterator[str]:
    rows = study.summary.identities
    if any(row.verdict for row in rows):
        found = [
            f"{count} {'was' if count == 1 else 'were'} {outcome}"
            for outcome, count in Counter(row.outcome for row in rows if row.verdict).most_common()
        ]
        yield (
            "The donors in each library were compared with those expected: "
            f"{listed(found)}. Cells were labelled with the donor whose alleles they carried."
        )
    if any(row.lod is not None for row in rows) or study.summary.unnamed:
        yield "Learned donors were matched to genotypes and across libraries by likelihood."
    listed_sex = study.known.of_donors.get(SEX, {})
    seen = {(row.found or "", row.sex_found) for row in rows if row.sex_found in ("female", "male")}
    if donors := {donor for donor, _ in seen} & listed_sex.keys():
        wrong = {donor for donor, sex in seen if listed_sex.get(donor, sex) != sex}
        yield (
            "Sex was inferred from XIST and Y-linked genes, allowing for ambient molecules, and "
            f"differed from the records for {len(wrong)} of {len(donors)} donors."
        )


def _kept(selection: StudySelection) -> Iterator[str]:
    study, cutoffs = selection.study, selection.cutoffs
    left_out = [
        *(titled("library", name) for name in cutoffs.exclude_libraries),
        *(titled("capture", name) for name in cutoffs.exclude_captures),
        *(titled("donor", name) for name in cutoffs.exclude_donors),
        *(titled("sample", name) for name in cutoffs.exclude_samples),
        *(titled(study.cluster_noun, name) for name in cutoffs.exclude_cell_types),
    ]
    donors = np.count_nonzero(study.donor.count(selection.kept & study.singlet))
    rule = prose.rule(cutoffs, left_out, [cutoffs.of(name) for name in cutoffs.exceptions])
    yield f"{rule}; {len(selection.rows):,} remained, from {donors} donors."
    for library, limits in cutoffs.exceptions.items():
        told = [
            f"no limit on the {LIMITS[name].measure}"
            if value is None
            else prose.limit_text(LIMITS[name], value, cutoffs.bound)
            for name, value in limits.items()
        ]
        if told:
            yield f"For {library} we used {listed(told)} instead."


def _merge(study: Study) -> Iterator[str]:
    if any(record.recount for record in study.records.values()):
        yield (
            "The libraries' peaks were joined where they overlapped, and fragments were counted "
            "again in these consensus peaks."
        )
    source = study.summary.clusters_from
    if not study.has_cell_types and source and source != "cell types":
        yield (
            f"Singlets of all libraries were clustered on their corrected counts in "
            f"{TRAITS[source].features}: principal components of a sample were aligned across "
            "libraries and donors with Harmony (Korsunsky et al. 2019), Leiden communities (Traag "
            "et al. 2019) were joined until each had markers against every other, and all cells "
            f"were assigned to the resulting {len(study.cluster.names)} clusters by linear "
            "discriminants."
        )
    if study.counted:
        sample = ", hashtag sample" * bool(study.sample.names)
        yield f"Raw and corrected counts were summed by donor{sample} and {study.cluster_noun}."
