"""All the panels of one run, each section made when it is first asked for."""

import threading
from collections.abc import Iterator

from ambiscope.base.errors import InputError
from ambiscope.qc.cutoffs import Bound
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.features import Soup
from ambiscope.qc.figures import (
    ambient,
    antibodies,
    calls,
    choosing,
    hashtags,
    markers,
    soup,
    tools,
)
from ambiscope.qc.figures.panel import SECTIONS, FigurePanel, Section


class Board:
    def __init__(self, droplets: Droplets) -> None:
        self.droplets = droplets
        self._making = threading.Lock()
        self.soup = Soup(droplets)
        self._made: dict[tuple[Section, Bound], list[FigurePanel]] = {}

    def _make(self, section: Section, bound: Bound) -> Iterator[FigurePanel]:
        match section:
            case "ambient":
                return ambient.panels(self.droplets, bound)
            case "calls":
                return calls.panels(self.droplets)
            case "hashtags":
                return hashtags.panels(self.droplets)
            case "antibodies":
                return antibodies.panels(self.droplets)
            case "map":
                return markers.panels(self.droplets)
            case "choosing":
                return choosing.panels(self.droplets, bound)
            case "soup":
                return soup.panels(self.soup)
            case "tools":
                return tools.panels(self.droplets, bound)

    def has(self, section: Section) -> bool:
        """Whether the run has anything to show in it."""
        fitted = self.droplets.run.summary.fitted
        needs: dict[Section, object] = {
            "ambient": fitted.modalities,
            "hashtags": fitted.samples,
            "antibodies": fitted.antibody_soup,
            "choosing": fitted.modalities,
        }
        return bool(self.soup.profiles if section == "soup" else needs.get(section, True))

    def section(self, section: Section, bound: Bound) -> list[FigurePanel]:
        with self._making:  # a page asks for frames and patches at once
            if (section, bound) not in self._made:
                self._made[section, bound] = list(self._make(section, bound))
        return self._made[section, bound]

    def panels(self, bound: Bound) -> Iterator[FigurePanel]:
        for section in SECTIONS:
            yield from self.section(section, bound)

    def panel(self, name: str, bound: Bound) -> FigurePanel:
        for panel in self.panels(bound):
            if panel.frame.id == name:
                return panel
        names = ", ".join(panel.frame.id for panel in self.panels(bound))
        raise InputError(
            "unknown_name", None, f"This run has no figure {name!r}.", f"Choose from {names}."
        )
