"""The one error that users are meant to read."""

from pathlib import Path

from ambiscope.base.mentions import Interface, spelled


class InputError(Exception):
    """Something the user can mend. `code` is listed with its remedy in docs/messages.md.

    `cause` and `remedy` are worded for Python. To pass them on, take `marked_cause` and
    `marked_remedy`, which still hold their mentions.
    """

    def __init__(self, code: str, file: Path | str | None, cause: str, remedy: str) -> None:
        super().__init__(code, file, cause, remedy)
        self.code = code
        self.file = file
        self.marked_cause, self.marked_remedy = cause, remedy
        self.cause, self.remedy = spelled(cause, "python"), spelled(remedy, "python")

    def about(self, file: Path | str | None) -> "InputError":
        return InputError(self.code, file, self.marked_cause, self.marked_remedy)

    def worded(self, interface: Interface) -> str:
        where = f"{self.file}: " if self.file else ""
        return where + spelled(f"{self.marked_cause} {self.marked_remedy}", interface)

    def __str__(self) -> str:
        return self.worded("python")

    def __repr__(self) -> str:
        return f"{type(self).__name__}{(self.code, self.file, self.cause, self.remedy)!r}"
