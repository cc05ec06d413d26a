"""Gene-peak links in the kept nuclei, and in their matched groups."""

from ambiscope.base.errors import InputError
from ambiscope.base.progress import Progress
from ambiscope.base.settings import validated
from ambiscope.links.finding import LinkFinder, write_links
from ambiscope.qc.cutoffs import Cutoffs
from ambiscope.qc.link_settings import LinkSettings
from ambiscope.qc.selection import Selection
from ambiscope.store import exports
from ambiscope.store.export_cache import trim_exports
from ambiscope.store.folders import flush, move_into_place
from ambiscope.store.tables import Json
from ambiscope_worker.context import JobContext
from ambiscope_worker.labelled import labelled_droplets

_SUREST = 20


def run(job: JobContext) -> Json:
    def step(first: float, last: float) -> Progress:
        return lambda stage, done: job.progress(stage, first + done * (last - first))

    trim_exports(job.store)
    asked, own = job.params, job.surviving("gtf")
    gtf = job.inputs({"gtf": [asked["gtf"]]}).gtf if asked["gtf"] else next(iter(own), None)
    selection = Selection(labelled_droplets(job), Cutoffs(**asked["cutoffs"]))
    finder = LinkFinder(selection, validated(LinkSettings, asked), gtf)
    links, path = finder.links(None, step(0, 0.6)), job.scratch / "links.tsv"
    write_links(links, path)
    flush(job.scratch)
    job.commits.append(lambda _: move_into_place(path, exports.path_of(job.store, job.row)))
    result: Json = {
        "summary": links.tally.sentence,
        "tally": links.tally.model_dump(),
        "surest": links.found.head(_SUREST).to_dict("records"),
    }
    try:
        low, high = finder.links("low", step(0.6, 0.8)), finder.links("high", step(0.8, 1))
    except InputError as error:
        return result | {"frames": [], "no_groups": f"{error.cause} {error.remedy}"}
    frames = [frame.model_dump() for frame in finder.frames(low, high)]
    tallies = {"low": low.tally.model_dump(), "high": high.tally.model_dump()}
    return result | tallies | {"frames": frames}
