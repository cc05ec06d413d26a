"""A run's fit: of its one capture, or of each of several."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from ambiscope.base.errors import InputError
from ambiscope.base.progress import Progress
from ambiscope.base.settings import Inputs, Settings
from ambiscope.base.summary import Capture, Finding, Fitted
from ambiscope.core.captures import joining
from ambiscope.core.captures.evidence import weigh_donors
from ambiscope.core.captures.finding import Captures
from ambiscope.core.captures.naming import renamed, run_names
from ambiscope.core.captures.parts import FitInput, FittedCapture, fit_apart
from ambiscope.core.captures.samples import named_by_tags
from ambiscope.core.inputs.vcf import read_donor_names
from ambiscope.core.model.report.roll_call import ROLL_CALL, Expected, roll_call
from ambiscope.core.model.report.tables import Columns


@dataclass(frozen=True)
class RunFit:
    parts: list[FittedCapture]
    droplets: Columns
    donors: Columns
    fitted: Fitted
    alerts: list[Finding]
    sites: dict[str, int]  # the last steps of the SNP funnel
    checks: list[Finding]  # what was decided of captures
    captures: list[Capture] = field(default_factory=list)

    def without_alleles(self) -> Self:
        """The genotypes of a large run take as much memory as its corrected counts."""

        def without(part: FittedCapture) -> FittedCapture:
            estimates = replace(part.fit.estimates, alleles=None)
            return replace(part, fit=replace(part.fit, estimates=estimates))

        return replace(self, parts=list(map(without, self.parts)))


def fit_run(
    given: FitInput,
    captures: Captures | None,
    inputs: Inputs,
    settings: Settings,
    threads: int,
    progress: Progress,
) -> RunFit:
    if inputs.donor_list and given.genotypes:  # the model takes named donors for pooled
        settings = settings.model_copy(update={"donors": list(given.genotypes.donors)})
    parts, failed = list[FittedCapture](), dict[str, InputError]()
    if not (captures and captures.decision.apart):
        parts = [FittedCapture.of("", given, settings, threads, progress)]
    if captures and captures.decision.apart is None:
        decision = weigh_donors(given.counts, captures.labels, parts[0].fit.droplets)
        captures = replace(captures, decision=decision)
    checks = [captures.finding] if captures else []
    labels = captures.labels if captures and captures.decision.apart else None
    if labels:
        parts, failed = fit_apart(given, labels, settings, threads, progress)
    names = run_names(parts, inputs.vcf, settings.min_r2, threads)
    if any(part.fit.fitted.samples for part in parts):
        names = named_by_tags(parts, names, read_donor_names(inputs.vcf))
    parts = [_named(part, own) for part, own in zip(parts, names, strict=True)]

    if labels:
        parts = joining.with_own_clusters(parts)
        steps = {step: max(p.fit.sites.get(step, 0) for p in parts) for step in parts[0].fit.sites}
        tables = joining.joined_droplets(parts), joining.joined_donors(parts)
        fitted, alerts = (
            joining.joined_fit(given.counts, parts),
            joining.joined_alerts(parts, failed),
        )
        records = joining.capture_records(labels, parts)
        found = RunFit(parts, *tables, fitted, alerts, steps, checks, records)
    else:
        fit = parts[0].fit
        found = RunFit(parts, fit.droplets, fit.donors, fit.fitted, fit.alerts, fit.sites, checks)
    return replace(found, alerts=[*_roll_call(found, inputs, settings), *found.alerts])


def _named(part: FittedCapture, names: dict[str, str]) -> FittedCapture:
    """Who is there and who is not is said once, of the whole run."""
    fit = renamed(part.fit, names)
    alerts = [alert for alert in fit.alerts if alert.code not in ROLL_CALL]
    return replace(part, fit=replace(fit, alerts=alerts), names=names)


def _roll_call(found: RunFit, inputs: Inputs, settings: Settings) -> Sequence[Finding]:
    if "status" not in found.donors:
        return []
    chosen = bool(settings.donors or inputs.donor_list)
    expected = Expected(read_donor_names(inputs.vcf), chosen, settings.pool_size)
    sizes = [int((part.fit.donors["status"] != "absent").sum()) for part in found.parts]
    return list(roll_call(found.donors, expected, sizes))
