"""Where checks leave their findings."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ambiscope.base.errors import InputError
from ambiscope.base.summary import Finding, Level


class Report:
    """A run stops at the first refusal; with `keep_going`, refusals become findings too.

    Findings carry a file's name without its folder, which a shared report should not give away.
    """

    def __init__(self, keep_going: bool = False) -> None:
        self.findings: list[Finding] = []
        self._keep_going = keep_going

    def fine(self, code: str, file: Path | None, message: str) -> None:
        self._add("fine", code, file, message, "", "")

    def unchecked(self, code: str, file: Path | None, message: str) -> None:
        """A check that could not be made. It is neither fine nor an alert."""
        self._add("unchecked", code, file, message, "", "")

    def later(self, file: Path | None, why_not_now: str) -> None:
        self.unchecked("checked_later", file, f"{why_not_now} The run checks this.")

    def warn(self, code: str, file: Path | None, message: str, cause: str, remedy: str) -> None:
        self._add("warning", code, file, message, cause, remedy)

    @property
    def refused(self) -> bool:
        return any(finding.level == "refusal" for finding in self.findings)

    @contextmanager
    def step(self) -> Iterator[None]:
        """A check whose refusal need not hide those of the others."""
        try:
            yield
        except InputError as error:
            if not self._keep_going:
                raise
            self._add(
                "refusal", error.code, error.file, error.marked_cause, "", error.marked_remedy
            )
        except OSError as error:
            if not self._keep_going:
                raise
            cause, remedy = f"{error.strerror or error}.", "Check the path and its permissions."
            self._add("refusal", "file_unreadable", error.filename, cause, "", remedy)

    def _add(
        self,
        level: Level,
        code: str,
        file: Path | str | None,
        message: str,
        cause: str,
        remedy: str,
    ) -> None:
        name = Path(file).name if file else None
        finding = Finding(
            code=code, level=level, file=name, message=message, cause=cause, remedy=remedy
        )
        if finding not in self.findings:
            self.findings.append(finding)
