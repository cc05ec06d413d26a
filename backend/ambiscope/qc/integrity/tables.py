"""droplets.tsv, donors.tsv and summary.json."""

import csv
import re

import pandas as pd

from ambiscope.base.columns import (
    CALL_POSTERIOR,
    CALLS,
    DONOR_COLUMNS,
    DROPLET_COLUMNS,
    TAGGED_POSTERIOR,
    Column,
)
from ambiscope.base.counts import MODALITIES
from ambiscope.base.errors import InputError
from ambiscope.base.modalities import TRAITS
from ambiscope.base.run_folder import Run
from ambiscope.qc.integrity.damage import ROUNDING, Damage, refuse_rows, require, require_files

_FRACTION = re.compile(r"(p|rho|removed|mito|share)_.*|.*_share|genotype_error")
_STATUSES = ("genotyped", "learned", "absent")
_NO_DONOR = "ungenotyped"  # a cell that fits none of the donors
_CLASSES = ("empty", "singlet", "doublet")


def check_tables(run: Run) -> None:
    for name, columns in (("droplets", DROPLET_COLUMNS), ("donors", DONOR_COLUMNS)):
        _check_lines(run, f"{name}.tsv")
        try:
            table = getattr(run, name)
        except InputError:
            _explain_unreadable(run, f"{name}.tsv", columns)
            raise
        _check_values(table, f"{name}.tsv", columns)
    _check_calls(run.droplets, TAGGED_POSTERIOR if run.summary.fitted.samples else CALL_POSTERIOR)
    _check_summary(run)
    _check_estimates(run)
    _check_donor_names(run)
    _check_donor_table(run)


def _check_lines(run: Run, name: str) -> None:
    """pandas would pad a line that was cut, and take a number that was cut for a shorter one."""
    require_files(run, name)
    path = run.folder / name
    try:
        with path.open(encoding="utf-8", newline="") as file:
            rows = csv.reader(file, delimiter="\t")
            header = next(rows, [])
            require(len(header) > 1, f"Its {name} is empty, or is not separated by tabs.")
            require(len(set(header)) == len(header), f"Its {name} has two columns of one name.")
            for row in rows:
                if len(row) != len(header):
                    found = f"line {rows.line_num:,} has {len(row)} of {len(header)} columns"
                    raise Damage(f"Its {name} was cut short or edited: {found}.")
    except (UnicodeDecodeError, csv.Error):
        raise Damage(f"Its {name} is not a table in UTF-8.") from None
    require(path.read_bytes().endswith(b"\n"), f"Its {name} was cut short in its last line.")


def _explain_unreadable(run: Run, name: str, columns: tuple[Column, ...]) -> None:
    text = pd.read_csv(run.folder / name, sep="\t", dtype=str, keep_default_na=False)
    for column in columns:
        if column.name in text and column.kind != "text":
            cells = text[column.name]
            wrong = (cells != "") & pd.to_numeric(cells, errors="coerce").isna()
            refuse_rows(text, wrong, f"In {name}, {column.name} is {{{column.name}}}, not a number")
    for column in columns:
        may_lack = column.since > run.summary.format
        require(may_lack or column.name in text, f"Its {name} has no column {column.name}.")


def _check_values(table: pd.DataFrame, name: str, columns: tuple[Column, ...]) -> None:
    key = columns[0].name
    refuse_rows(table, table[key].isna(), f"In {name}, a {key} is blank")
    refuse_rows(table, table[key].duplicated(), f"In {name}, {{{key}}} is listed twice")
    for column in columns:
        values = table[column.name]
        found = f"In {name}, {column.name} of {{{key}}} is {{{column.name}}}"
        if _FRACTION.fullmatch(column.name):
            refuse_rows(table, (values < 0) | (values > 1), f"{found}, not between 0 and 1")
        elif column.kind == "integer":
            refuse_rows(table, values < 0, f"{found}, not a count")


def _check_calls(droplets: pd.DataFrame, least: float) -> None:
    call, where = droplets["call"], "In droplets.tsv, {barcode}"
    refuse_rows(droplets, ~call.isin(CALLS), f"{where} has the unknown call {{call}}")
    total = droplets[[f"p_{name}" for name in _CLASSES]].sum(axis=1)
    # With no empty droplets and no alleles, the rest is the chance of debris, and has no column.
    whole = droplets["p_empty"].notna() | droplets["best_guess"].notna()
    wrong = (total > 1 + ROUNDING) | ((total < 1 - ROUNDING) & whole)
    refuse_rows(droplets, wrong, f"{where} has posteriors that do not add up to 1")
    for name in _CLASSES:
        unsure = (call == name) & ~(droplets[f"p_{name}"] >= least - ROUNDING)
        refuse_rows(droplets, unsure, f"{where} is called {name}, but p_{name} is {{p_{name}}}")


def _check_summary(run: Run) -> None:
    summary = run.summary
    for call in CALLS:
        found, listed = (run.droplets["call"] == call).sum(), summary.calls.get(call, 0)
        require(
            found == listed,
            f"Its droplets.tsv was cut short or edited: it has {found:,} droplets called {call}, "
            f"and summary.json says {listed:,}.",
        )
    fitted = [capture.name for capture in summary.captures if capture.fitted]
    capture = run.droplets["capture"]
    cause = "In droplets.tsv, {barcode} has the capture {capture}, which summary.json does not list"
    refuse_rows(run.droplets, ~capture.isin(fitted) if fitted else capture.notna(), cause)
    shares = summary.fitted.droplet_shares.values()
    require(
        all(0 <= share <= 1 for share in shares),
        "In summary.json, droplet_shares are not between 0 and 1.",
    )
    has_surface = run.droplets[["n_tags", "n_adt"]].notna().any(axis=None)
    require(
        summary.fitted.modalities or has_surface, "Its summary.json lists neither RNA nor ATAC."
    )
    samples = [each.sample for each in summary.fitted.samples]
    for column in ("sample", "sample2", "sample_tags"):
        unknown = run.droplets[column].notna() & ~run.droplets[column].isin(samples)
        cause = f"Its droplets.tsv names the sample {{{column}}}, which summary.json does not list"
        refuse_rows(run.droplets, unknown, cause)


def _check_estimates(run: Run) -> None:
    droplets = run.droplets
    # Only a run that could not settle rho gives intervals without it. Its singlets raise the alert.
    settled = all(alert.code != "ambient_unsettled" for alert in run.summary.alerts)
    settled &= bool(run.summary.calls.get("singlet"))
    for m in MODALITIES:
        rho, low, high = (droplets[f"rho_{m}{end}"] for end in ("", "_lo", "_hi"))
        require(
            m in run.summary.fitted.modalities or rho.isna().all(),
            f"Its droplets.tsv has {TRAITS[m].label} estimates, "
            "and summary.json has no such modality.",
        )
        partly = (low.isna() != high.isna()) | (
            (rho.isna() != low.isna()) & (rho.notna() | settled)
        )
        refuse_rows(
            droplets,
            partly | (rho < low - ROUNDING) | (rho > high + ROUNDING) | (low > high),
            f"In droplets.tsv, rho_{m} of {{barcode}} is {{rho_{m}}}, outside its interval "
            f"of {{rho_{m}_lo}} to {{rho_{m}_hi}}",
        )


def _check_donor_names(run: Run) -> None:
    droplets, known = run.droplets, [*run.donors["donor"], _NO_DONOR]
    for column in ("donor", "donor2", *(f"donor_{m}" for m in MODALITIES)):
        unknown = droplets[column].notna() & ~droplets[column].isin(known)
        cause = f"Its droplets.tsv names the donor {{{column}}}, whom donors.tsv does not list"
        refuse_rows(droplets, unknown, cause)
    for column in ("best_guess", "runner_up"):
        unknown_names = [
            identity
            for identity in droplets[column].dropna().unique()
            if identity not in (*known, "empty") and not _is_pair(identity, known)
        ]
        cause = f"Its droplets.tsv has the {column} {{{column}}}, whom donors.tsv does not list"
        refuse_rows(droplets, droplets[column].isin(unknown_names), cause)
    if len(run.donors):
        for column, calls in (("donor", ["singlet", "doublet"]), ("donor2", ["doublet"])):
            wrong = droplets["call"].isin(calls) != droplets[column].notna()
            wrong &= droplets["call"] != "doublet"  # whose donors may be unknown
            cause = f"In droplets.tsv, {{barcode}} is called {{call}}, but {column} is {{{column}}}"
            refuse_rows(droplets, wrong, cause)


def _is_pair(identity: str, donors: list[str]) -> bool:
    """A donor's own name may hold the plus sign too."""
    joins = re.finditer(r" \+ ", identity)
    return any(identity[: at.start()] in donors and identity[at.end() :] in donors for at in joins)


def _check_donor_table(run: Run) -> None:
    droplets, donors = run.droplets, run.donors
    where = "In donors.tsv, {donor}"
    unknown = ~donors["status"].isin(_STATUSES)
    refuse_rows(donors, unknown, f"{where} has the unknown status {{status}}")
    singlets = droplets["donor"][droplets["call"] == "singlet"].value_counts()
    donors = donors.assign(called=singlets.reindex(donors["donor"], fill_value=0).to_numpy())
    cause = f"{where} has {{singlets}} singlets, but droplets.tsv has {{called}}"
    refuse_rows(donors, donors["singlets"] != donors["called"], cause)
    wrong = (donors["status"] == "absent") & (donors["called"] > 0)
    refuse_rows(donors, wrong, f"{where} is absent, but droplets.tsv has its cells")
    for column in ("cell_share", "soup_share"):
        total = donors[column].sum()  # zero where no donor has cells
        require(
            min(total, abs(total - 1)) <= ROUNDING * len(donors),
            f"In donors.tsv, {column} adds up to {total:.4g}, not 1.",
        )
