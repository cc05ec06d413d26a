"""The Python interface. Keyword arguments are the command line's flags, with `_` for `-`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ambiscope.base.analyses import writing_analysis
from ambiscope.base.counts import Counts
from ambiscope.base.map_file import MAP, save_map
from ambiscope.base.progress import Progress, silent
from ambiscope.base.run_folder import Run
from ambiscope.base.settings import CountSettings, Inputs, Settings, validated
from ambiscope.base.summary import Finding
from ambiscope.base.user_files.folders import inputs_from
from ambiscope.base.verification import Verification, keep_verification
from ambiscope.core import count as counting
from ambiscope.core import identity, pipeline, preflight
from ambiscope.core.threads import available_threads

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure

    from ambiscope.links.finding import LinkFinder, Links
    from ambiscope.qc.cutoffs import Cutoffs
    from ambiscope.qc.link_settings import Ambient
    from ambiscope.qc.review import Review
    from ambiscope.qc.study.review import StudyReview

Kind = TypeVar("Kind", bound=CountSettings)
Folder = os.PathLike[str] | str


def run(
    *, out: Folder, threads: int | None = None, progress: Progress = silent, **options: Any
) -> Run:
    """Call droplets and estimate their ambient fractions, as `ambiscope run` does.

    >>> result = ambiscope.run(rna_bam="gex.bam", vcf="donors.vcf.gz", out="results")
    >>> result.droplets.query("call == 'singlet' and rho_rna <= 0.2").barcode

    `folder` is the command's `--from`. Raises InputError, and writes nothing, on bad input.
    """
    inputs, settings = _parsed(options, Settings)
    return pipeline.run(inputs, settings, Path(out), threads or available_threads(), progress)


def count(
    *, out: Folder, threads: int | None = None, progress: Progress = silent, **options: Any
) -> Counts:
    """Count alleles and features, as `ambiscope count` does."""
    inputs, settings = _parsed(options, CountSettings)
    return counting.count(inputs, settings, Path(out), threads or available_threads(), progress)[0]


def check(*, threads: int | None = None, **options: Any) -> list[Finding]:
    """Check the files of a run, as `ambiscope check` does. A refusal is a finding, not an error."""
    return preflight.check_inputs(*_parsed(options, Settings), threads or available_threads())


def match(
    folder: Folder,
    *,
    vcf: Folder | Sequence[Folder] = (),
    run: Folder | None = None,
    threads: int | None = None,
) -> list[identity.Match]:
    """Who a run's learned donors are, among a VCF's samples or another run's donors."""
    paths, threads = validated(Inputs, {"vcf": vcf}).vcf, threads or available_threads()
    if bool(paths) == bool(run):
        raise TypeError("give either vcf or run")
    if run:
        return identity.match_runs(Path(folder), Path(run), threads)
    return identity.match_learned(Path(folder), paths, threads)


def verify(
    folder: Folder,
    *,
    vcf: Folder | Sequence[Folder] = (),
    threads: int | None = None,
    progress: Progress = silent,
    keep: bool = True,
) -> Verification:
    """Check a run's ambient fractions against other evidence, as `ambiscope verify` does.

    Unless `keep` is off, the result joins the run's folder, for its report and its dashboard.
    """
    from ambiscope.core import verification  # a run needs none of it

    paths, threads = validated(Inputs, {"vcf": vcf}).vcf, threads or available_threads()
    found = verification.verify(Run(folder), paths, threads, progress)
    if keep:
        keep_verification(found, Path(folder))
    return found


def find_links(
    run: "Review | Run | Folder",
    *,
    gtf: Folder | None = None,
    ambient: "Ambient | None" = None,
    reference: Folder | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> "Links":
    """Test genes against the peaks near them, as `ambiscope links` does. A Review gives cutoffs.

    >>> ambiscope.find_links("results", gtf="genes.gtf").found
    """
    if ambient not in (None, "low", "high"):
        raise ValueError("ambient must be 'low', 'high' or None")
    return _link_finder(run, gtf, reference, settings).links(ambient, progress)


def compare_links(
    run: "Review | Run | Folder",
    *,
    gtf: Folder | None = None,
    reference: Folder | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> "tuple[Links, Links, dict[str, Figure]]":
    """The links of the matched low- and high-ambient groups, and the dashboard's figures."""
    from ambiscope.qc.review import as_figure

    finder = _link_finder(run, gtf, reference, settings)
    low, high = finder.links("low", progress), finder.links("high", progress)
    return low, high, {frame.id: as_figure(frame) for frame in finder.frames(low, high)}


def _link_finder(
    run: "Review | Run | Folder",
    gtf: Folder | None,
    reference: Folder | None,
    settings: dict[str, Any],
) -> "LinkFinder":
    from ambiscope.links.finding import LinkFinder  # a run needs no pandas
    from ambiscope.qc.link_settings import LinkSettings
    from ambiscope.qc.review import Review

    if unknown := settings.keys() - LinkSettings.model_fields.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    review = run if isinstance(run, Review) else Review(run)
    files = (Path(file) if file else None for file in (gtf, reference))
    return LinkFinder(review.selection, validated(LinkSettings, settings), *files)


def run_study(
    sheet: Folder,
    *,
    out: Folder,
    donor_table: Folder | None = None,
    cutoffs: "Cutoffs | Folder | None" = None,
    cell_types: Folder | None = None,
    threads: int | None = None,
    progress: Progress = silent,
    **changes: Any,
) -> "StudyReview":
    """Run a sample sheet's libraries and merge them, as `ambiscope study` does.

    >>> study = ambiscope.run_study("sheet.tsv", out="study", max_rho_rna=0.3)

    A library that fails is left out, and is named in the result's `problems`.
    """
    from ambiscope.qc.study.review import StudyReview, study_cutoffs  # a run needs no pandas
    from ambiscope.study import running

    chosen, table = study_cutoffs(cutoffs, **changes), Path(donor_table) if donor_table else None
    running.run_study(Path(sheet), Path(out), table, threads or available_threads(), progress)
    study = StudyReview(out, chosen, cell_types=cell_types)
    study.save(progress)
    return study


def make_map(
    folder: Folder, *, threads: int | None = None, progress: Progress = silent
) -> "pd.DataFrame":
    """Add a UMAP to a run unless it has one, as `ambiscope map` does. Gives its coordinates."""
    from ambiscope.mapping import find_map  # a run needs none of it
    from ambiscope.qc.colouring import map_table
    from ambiscope.qc.droplets import Droplets

    droplets = Droplets(Run(folder))
    if not droplets.maps:
        points = find_map(droplets, threads or available_threads(), progress)
        with writing_analysis(Path(folder), MAP) as path:
            save_map(points, path)
    return map_table(droplets)


def run_libraries(
    sheet: Folder,
    names: Sequence[str],
    *,
    out: Folder,
    threads: int | None = None,
    progress: Progress = silent,
) -> list[Run]:
    """Run some of a study's libraries and no more, as `ambiscope study --only` does."""
    from ambiscope.study.running import run_only

    return run_only(Path(sheet), Path(out), names, threads or available_threads(), progress)


def _parsed(options: dict[str, Any], kind: type[Kind]) -> tuple[Inputs, Kind]:
    if unknown := options.keys() - {"folder", *Inputs.model_fields, *kind.model_fields}:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    folder = options.get("folder")
    return inputs_from(Path(folder) if folder else None, options), validated(kind, options)
