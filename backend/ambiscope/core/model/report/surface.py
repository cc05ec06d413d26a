"""What a run reports of its hashtags and antibodies."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ambiscope.base.arrays import Array
from ambiscope.base.columns import CALL_POSTERIOR, DECIMALS, TAGGED_POSTERIOR
from ambiscope.base.counts import Counts
from ambiscope.base.mentions import option
from ambiscope.base.summary import Finding, SampleFit
from ambiscope.base.surface import Surface
from ambiscope.base.user_files.donors import some
from ambiscope.core.model import params
from ambiscope.core.model.empties import DropletChoice
from ambiscope.core.model.report.tables import Columns
from ambiscope.core.model.surface.antibodies import AntibodyFit
from ambiscope.core.model.surface.hashtags import TagFit


def tagged_calls(tags: TagFit, call: Array, droplets: DropletChoice, has_depth: bool) -> Array:
    """A singlet needs its donor where there are alleles, and otherwise its sample."""
    if not (samples := tags.samples):
        return call if has_depth else np.where(call == "empty", call, "ambiguous")
    found = samples.identities
    p_empty, p_singlet, p_doublet = np.round(found.p_class, DECIMALS).T
    cell = (p_empty <= 1 - CALL_POSTERIOR) | (not has_depth)
    named = found.singlet_donor >= 0
    if not found.hypotheses.n_named:
        named = (samples.p_singlet > TAGGED_POSTERIOR) & ~(droplets.debris & has_depth)
    call = np.where(call == "empty", call, "ambiguous")
    call[cell & named & (p_singlet > TAGGED_POSTERIOR)] = "singlet"
    call[cell & (p_doublet > TAGGED_POSTERIOR)] = "doublet"
    return call


def tag_columns(tags: TagFit, call: Array) -> Columns:
    columns: Columns = {"n_tags": tags.counts.sum(axis=1)}
    if not (samples := tags.samples):
        return columns
    names, alone = np.array([*tags.hashtags.names, None], object), tags.alone[1][:, :-2]
    sure = (call == "singlet") & (samples.p_singlet > TAGGED_POSTERIOR)
    first, second = np.where(call == "doublet", samples.doublet.T, -1)
    by_tags = (call != "empty") & (alone.max(axis=1) > TAGGED_POSTERIOR)
    return columns | {
        "sample": names[np.where(sure, samples.singlet, first)],
        "sample2": names[second],
        "p_sample": np.where(call == "empty", np.nan, samples.p_singlet),
        "sample_tags": names[np.where(by_tags, alone.argmax(axis=1), -1)],
    }


def sample_fits(tags: TagFit, table: Columns) -> list[SampleFit]:
    hashtags, staining, singlet = tags.hashtags, tags.staining, table["call"] == "singlet"
    stained, signal = (staining.tags > 0) & bool(tags.samples), staining.signal
    return [
        SampleFit(
            sample=name,
            tags=[hashtags.features.names[at] for at in hashtags.features_in(column)],
            singlets=int((table["sample"][singlet] == name).sum()) if tags.samples else 0,
            background=staining.background[column],
            signal=signal[column] if stained[column] else None,
        )
        for column, name in enumerate(hashtags.names)
    ]


def tag_alerts(tags: TagFit | None, samples: list[SampleFit], table: Columns) -> Iterator[Finding]:
    if not (tags and tags.samples):
        yield Finding(
            code="hashtags_unusable",
            message="Too few cells stand out by a hashtag, so no samples were assigned.",
            cause="The staining failed, the counts are another library's, or they hold one "
            "sample only.",
            remedy="Give the counts of the whole pool, and not of one sample.",
        )
        return
    # A kit's list holds tags that were never used. Those leave next to nothing in the soup.
    least = params.NOTABLE_SHARE * np.median([s.background for s in samples if s.signal])
    used = [s for s in samples if s.background > least or s.tags != [s.sample]]
    if failed := [s.sample for s in used if s.singlets < params.LEAST_DONOR_CELLS]:
        yield Finding(
            code="hashtag_failed",
            message=f"Hardly a cell stands out by the hashtag of {some(failed)}.",
            cause="The tag did not stain, or its sample was not pooled or did not survive.",
            remedy="Its cells, if any, have no sample. Alleles can still give their donor.",
        )
    cell = table["call"] != "empty"
    if cell.any() and (share := tags.p_unstained[cell].mean()) > 2 * params.NOTABLE_SHARE:
        yield Finding(
            code="many_unstained",
            message=f"About {share:.0%} of the cells have no hashtag above its background.",
            cause="A tag stained badly, or is missing from the counts; or these are not cells.",
            remedy="Look at each tag's counts. Doublets with such a cell pass as singlets.",
        )


def mislabelled_samples(table: Columns, donors: Sequence[str]) -> Iterator[Finding]:
    """A sample that has a donor's name should have that donor's alleles."""
    singlet, wrong = table["call"] == "singlet", []
    for name in donors if "sample" in table else ():
        found = Counter(table["donor"][singlet & (table["sample"] == name)])
        for donor, cells in found.most_common(1):
            if donor != name and cells >= params.LEAST_DONOR_CELLS:
                wrong.append(f"{name} (whose cells are {donor}'s)")
    if wrong:
        yield Finding(
            code="sample_of_other_donor",
            message=f"Some samples have the name of another donor than their own: {some(wrong)}.",
            cause="Tubes or tags were swapped, or the table of hashtags or the VCF is mislabelled.",
            remedy="Check the records. The column donor goes by alleles, and sample by tags.",
        )


def cells_from_surface() -> Finding:
    return Finding(
        code="cells_from_surface",
        message="Cells were told from empty droplets by their hashtags or antibodies alone.",
        cause="There are no genes, peaks or alleles. So weakly stained cells are lost, and some "
        "debris passes for cells.",
        remedy=f"Add {option('matrix')}, or list the cells in {option('barcodes')}.",
    )


def antibody_columns(fit: AntibodyFit, call: Array) -> Columns:
    rho = np.where((call == "empty") & (fit.soup is not None), 1, fit.rho)
    return {"n_adt": fit.counts.sum(axis=1), "rho_adt": rho, "aggregate": fit.aggregate}


def antibody_soup(counts: Counts, fit: AntibodyFit) -> dict[str, float]:
    antibodies = Surface.antibodies(counts)
    if fit.soup is None or not antibodies:
        return {}
    return dict(zip(antibodies.names, np.round(fit.soup, DECIMALS).tolist(), strict=True))


def antibody_alerts(fit: AntibodyFit, call: Array) -> Iterator[Finding]:
    if fit.soup is None:
        yield Finding(
            code="no_antibody_soup",
            message="Too few empty droplets have antibody counts, so rho_adt is blank and the "
            "antibodies are not corrected.",
            cause="The matrix or the antibodies' file holds only cells.",
            remedy="Give the raw counts, with their empty droplets.",
        )
    if n_flagged := int((fit.aggregate[call == "singlet"] == 1).sum()):
        yield Finding(
            code="antibody_aggregates",
            message=f"{n_flagged:,} of the singlets hold far more of nearly every antibody "
            "than cells do.",
            cause="Antibodies clumped, or a dying cell bound them all.",
            remedy="They have 1 in the column aggregate. A cutoff of 0 on it drops them.",
        )
