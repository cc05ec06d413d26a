"""What every section works with: simulated inputs, a stopwatch, the floor and the results.

A section is a function of a `Bench`; `__main__.py` lists them.
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ambiscope.base.run_folder import new_folder
from ambiscope.base.settings import Inputs
from ambiscope.core.simulation import Scenario, simulate

AMBISCOPE = Path(sys.executable).with_name("ambiscope")
ROOT = Path(__file__).parents[1]
_STOPWATCH = ROOT / "benchmarks" / "scripts" / "stopwatch.py"
_TINY_NUCLEI, _TINY_EMPTIES, _TINY_FEATURES = 60, 2000, 500


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float | None = None
    peak_gb: float | None = None  # of the largest process
    output: str = ""

    @property
    def reads(self) -> int:
        """How many a floor counted."""
        return sum(map(int, self.output.split()))

    def __add__(self, later: "Timing") -> "Timing":
        cpu = (self.cpu or 0) + (later.cpu or 0)
        peak_gb = max(self.peak_gb or 0, later.peak_gb or 0)
        return Timing(self.wall + later.wall, cpu, peak_gb, self.output + later.output)


@dataclass(frozen=True)
class Figure:
    section: str
    case: str
    measure: str
    value: float
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self) -> bool | None:
        if self.at_most is None and self.at_least is None:
            return None
        return (self.at_most is None or self.value <= self.at_most) and (
            self.at_least is None or self.value >= self.at_least
        )


class CommandError(Exception):
    pass


@dataclass
class Bench:
    seed: int
    threads: int
    tiny: bool  # only to see that a section works: use the smallest sizes
    cache: Path
    scratch: Path  # emptied after each section
    repeats: int = 1  # of the floor and of Ambiscope's commands, whose median counts
    section: str = ""
    figures: list[Figure] = field(default_factory=list)
    notes: list[tuple[str, str]] = field(default_factory=list)

    def pool(self, scenario: Scenario, *, bams: bool = True, fastq: bool = False) -> Path:
        """A simulated folder, from the cache if it is there. With `tiny`, it is shrunk."""
        if self.tiny:
            scenario = scenario.but(
                nuclei=min(scenario.nuclei, _TINY_NUCLEI),
                empties=min(scenario.empties, _TINY_EMPTIES),
                genes=_TINY_FEATURES,
                peaks=_TINY_FEATURES,
                genome_mb=0,
            )
        recipe = scenario.model_dump_json(exclude_defaults=True) + ("fastq" if fastq else str(bams))
        name = f"pool-{scenario.nuclei}-{hashlib.sha256(recipe.encode()).hexdigest()[:10]}"
        return self.cached(
            name,
            lambda out: simulate(scenario, self.seed, out, self.threads, bams=bams, fastq=fastq),
        )

    def cached(self, name: str, make: Callable[[Path], object]) -> Path:
        """A folder of the cache, which `make` fills if it is not there yet."""
        folder = self.cache / f"{'tiny' if self.tiny else 'seed'}-{self.seed}" / name
        if not folder.exists():
            print(f"  making {name}", file=sys.stderr)
            with new_folder(folder) as scratch:
                make(scratch)
        return folder

    def folder(self) -> Path:
        """A new, empty folder."""
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def time(self, *command: object, env: Mapping[str, str] | None = None) -> Timing:
        """Run a whole process. Its standard output is kept."""
        words = [str(word) for word in command]
        with tempfile.NamedTemporaryFile("r", dir=self.scratch) as report:
            done = subprocess.run(
                [
                    sys.executable,
                    "-IS",
                    _STOPWATCH,
                    report.name,
                    *words,
                ],
                env={**os.environ, **(env or {})},
                cwd=ROOT,
                capture_output=True,
                text=True,
                errors="replace",
            )
            if done.returncode:
                raise CommandError(f"{' '.join(words)}\n{(done.stderr or done.stdout)[-2000:]}")
            wall, cpu, peak_gb = json.load(report)
        return Timing(wall, cpu, peak_gb, done.stdout)

    def ambiscope(self, command: str, inputs: Inputs, *more: object) -> tuple[Timing, Path]:
        """Time `run` or `count`, and give its folder. A --threads in `more` wins."""
        words = (AMBISCOPE, command, *flags(inputs), "--threads", self.threads, *more)
        outs = [self.folder() for _ in range(self.repeats)]
        return _median([self.time(*words, "--out", out) for out in outs]), outs[0]

    def floor(self, inputs: Inputs) -> Timing:
        """`samtools view -c` on the alignments."""
        load(inputs)
        reference = ("-T", inputs.reference) if inputs.reference else ()
        total = Timing(0)
        for path in inputs.alignments():
            command = ("samtools", "view", "-c", f"-@{self.threads}", *reference, path)
            total += _median([self.time(*command) for _ in range(self.repeats)])
        return total

    def earlier(self, section: str, case: str, measure: str) -> float | None:
        """A figure that this run has already taken."""
        wanted = (section, case, measure)
        return next(
            (f.value for f in self.figures if (f.section, f.case, f.measure) == wanted), None
        )

    def record(
        self,
        case: str,
        measure: str,
        value: float,
        *,
        at_most: float | None = None,
        at_least: float | None = None,
    ) -> None:
        """One figure. A section's table has a row for each case and a column for each measure."""
        self.figures.append(Figure(self.section, case, measure, float(value), at_most, at_least))
        print(f"  {case}: {measure} = {value:.4g}", file=sys.stderr)

    def record_timing(
        self,
        case: str,
        timing: Timing,
        floor: Timing | None = None,
        *,
        floors: float | None = None,
        seconds: float | None = None,
        gb: float | None = None,
    ) -> None:
        """A timing's figures. The keywords are the most that each may be."""
        self.record(case, "seconds", timing.wall, at_most=seconds)
        if floor:
            self.record(case, "x floor", timing.wall / floor.wall, at_most=floors)
        if timing.cpu is not None:
            self.record(case, "CPU seconds", timing.cpu)
        if timing.peak_gb is not None:
            self.record(case, "peak GB", timing.peak_gb, at_most=gb)

    def note(self, text: str) -> None:
        """A line under the section's table, such as what could not be measured."""
        self.notes.append((self.section, text))
        print(f"  {text}", file=sys.stderr)


def flags(inputs: Inputs) -> list[str]:
    words = []
    for role, paths in inputs.model_dump(exclude_defaults=True).items():
        for path in paths if isinstance(paths, list) else [paths]:
            words += ["--" + role.replace("_", "-"), str(path)]
    return words


def load(inputs: Inputs) -> None:
    """Bring the alignments into the page cache, so that no timing is the disk's."""
    for path in inputs.alignments():
        with path.open("rb", buffering=0) as file:
            while file.read(1 << 24):
                pass


def _median(timings: list[Timing]) -> Timing:
    return sorted(timings, key=lambda timing: timing.wall)[len(timings) // 2]
