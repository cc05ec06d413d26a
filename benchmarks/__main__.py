"""The one benchmark command."""

import secrets
import sys
import tempfile
import time
import traceback
from importlib import import_module
from pathlib import Path

import click

from ambiscope.core.simulation import simulated_inputs
from ambiscope.core.threads import available_threads
from benchmarks.harness import Bench
from benchmarks.pools import SMALL
from benchmarks.report import write_report

# Each is a module here, with `run(bench)` and perhaps `prepare(bench)`.
SECTIONS = (
    *("small", "large", "growth", "threads", "web", "startup", "shapes", "inputs", "matrix"),
    *(
        "fragments",
        "peers",
        "service",
        "dashboard",
        "study_page",
        "downloads",
        "accuracy",
        "aligners",
        "no_vcf",
        "doublets",
        "hashtags",
    ),
    *("identity", "links", "verification", "cell_map"),
    "soup",
    *("study_accuracy", "study_merge"),
)
ON_REQUEST = ("sweep", "real_size", "web_large", "peers_large", "study_merge_large")


@click.command(epilog=f"Sections: {', '.join(SECTIONS)}. On request: {', '.join(ON_REQUEST)}.")
@click.argument(
    "sections", nargs=-1, type=click.Choice(SECTIONS + ON_REQUEST), metavar="[SECTION]..."
)
@click.option("--out", type=click.Path(path_type=Path), default="benchmark-results")
@click.option("--seed", type=click.IntRange(min=0), help="By default a fresh one.")
@click.option("--cache", type=click.Path(path_type=Path), help="Keep simulated inputs here.")
@click.option("--prepare", is_flag=True, help="Only fill the cache.")
@click.option("--threads", type=click.IntRange(min=1), default=min(2, available_threads()))
@click.option(
    "--repeats", type=click.IntRange(min=1), default=1, help="Take the median of so many."
)
@click.option("--tiny", is_flag=True, help="Only see that the sections work.")
def main(
    sections: tuple[str, ...],
    out: Path,
    seed: int | None,
    cache: Path | None,
    prepare: bool,
    threads: int,
    repeats: int,
    tiny: bool,
) -> None:
    """Measure Ambiscope. A section replaces its own earlier results in --out, and no others."""
    if prepare and (cache is None or seed is None):
        raise click.UsageError("--prepare needs --cache and --seed.")
    seed = secrets.randbelow(10**9) if seed is None else seed
    failed = []
    with tempfile.TemporaryDirectory(prefix="ambiscope-benchmarks-") as name:
        work = Path(name)
        bench = Bench(seed, threads, tiny, (cache or work).resolve(), work, repeats)
        if not prepare:
            _warm_up(Bench(seed, threads, True, bench.cache, work))
        for section in sections or SECTIONS:
            click.echo(f"{section} (seed {seed})", err=True)
            started = time.monotonic()
            with tempfile.TemporaryDirectory(dir=work) as scratch:
                bench.section, bench.scratch = section, Path(scratch)
                if not _run_section(bench, "prepare" if prepare else "run"):
                    failed.append(section)
            if not prepare:
                write_report(out, bench, time.monotonic() - started)
    if not prepare:
        click.echo((out / "results.md").read_text("utf-8"))
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


def _warm_up(bench: Bench) -> None:
    """Fill numba's cache. What that costs is measured in `startup`."""
    pool = bench.pool(SMALL)
    bench.ambiscope("run", simulated_inputs(pool))
    bench.ambiscope("count", simulated_inputs(pool), "--gtf", pool / "genes.gtf")


def _run_section(bench: Bench, step: str) -> bool:
    """One failure must not cost the hours of the other sections."""
    try:
        module = import_module(f"benchmarks.{bench.section}")
        if step == "run" or hasattr(module, step):
            getattr(module, step)(bench)
    except Exception as error:
        traceback.print_exc()
        bench.note(f"FAILED, so figures are missing: {type(error).__name__}.")
        return False
    return True


if __name__ == "__main__":
    main()
