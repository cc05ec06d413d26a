"""The rows of identities.tsv: each verdict, with what the alleles and the sex genes say."""

from collections import defaultdict
from collections.abc import Mapping

from ambiscope.base.progress import Progress
from ambiscope.base.study_folder import Identity
from ambiscope.base.user_files.donor_table import SEX
from ambiscope.base.user_files.donors import some
from ambiscope.core.identity import Match
from ambiscope.qc.study.reader import Study
from ambiscope.study.naming import People
from ambiscope.study.sex import Sex, donor_sexes
from ambiscope.study.verdicts import Attendance, verdicts

_STRANGERS = "unassigned_strangers"  # a run's alert


def audit(study: Study, people: Mapping[str, People], progress: Progress) -> list[Identity]:
    attendance, sexes = {}, dict[str, dict[str, Sex]]()
    for name, droplets in study.libraries.items():
        progress("Checking the donors", len(sexes) / len(people))
        singlets = droplets.donor.count(droplets.singlet).tolist()
        by_name = dict(zip(droplets.donor.names, singlets, strict=True))
        attendance[name], sexes[name] = Attendance(people[name], by_name), donor_sexes(droplets)
    rows = verdicts(attendance)
    homes = defaultdict(list)
    for row in rows:
        homes[row.found].append(row.library)
    names = dict.fromkeys(name for row in rows for name in (row.expected, row.found) if name)
    listed = {name: row.get(SEX) for name, row in study.summary.donor_table.of([*names]).items()}
    for row in rows:
        sentences = [row.evidence]
        row.sex_expected = listed.get(row.found or "") or listed.get(row.expected or "")
        if row.found:
            sentences.append(_by_alleles(row, people[row.library]))
            others = [library for library in homes[row.found] if library != row.library]
            if others and row.found in people[row.library].unnamed:
                sentences.append(f"The same person is in {some(others)}.")
            if sex := sexes[row.library].get(row.found):
                sentences.append(_by_sex(row, sex, listed.get(row.found)))
        elif row.verdict == "missing" and _STRANGERS in study.records[row.library].alerts:
            sentences.append("Some droplets fit no donor, so someone else may be in their place.")
        row.evidence = " ".join(filter(None, sentences))
    return rows


def _by_alleles(row: Identity, people: People) -> str:
    matches = [match for name, match in people.learned.items() if people.names[name] == row.found]
    if not matches:
        return "" if people.only_donor else "Their cells were known by their genotypes."
    match = matches[0]
    if match and match.verdict == "same person":
        row.lod = match.lod
        return f"Learned from the cells, their genotypes are {row.found}'s at {match.sites:,} SNPs."
    if row.found not in people.unnamed:
        return f"Their alleles are those of {row.found}'s cells in another library."
    return _not_found(match)


def _not_found(match: Match | None) -> str:
    if not match:
        return "There was no VCF to look for them in."
    return {
        "nobody": "They are nobody in the VCF.",
        "relative": f"They are not in the VCF, but are related to {match.closest}.",
        "several": f"They fit both {match.closest} and {match.runner_up} of the VCF.",
    }.get(match.verdict, "Their cells are too few to tell whether they are in the VCF.")


def _by_sex(row: Identity, sex: Sex, listed: str | None) -> str:
    row.sex_found, row.xist, row.y_genes = sex.found, sex.xist, sex.y_genes
    if sex.found == "both":
        return "Their cells have both XIST and Y genes, beyond the soup's."
    if not listed:
        return ""
    if not sex.found:
        return "Their sex could not be told."
    if sex.found == listed:
        return f"They are {listed}, as listed."
    if row.verdict != "unexpected":
        row.verdict, row.expected = "swapped", row.expected or row.found
    seen = f"XIST {sex.xist:.1f} and Y genes {sex.y_genes:.1f} per 10,000 molecules"
    return f"But they are {sex.found} ({seen}), and the donor table says {listed}."
