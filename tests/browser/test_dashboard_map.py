"""The map, from its job to a lasso's download. UMAP compiles for the suite only on this server."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from ambiscope.core.simulation import Scenario
from benchmarks.simulated_runs import simulated_run
from tests.browser.dashboard_page import (
    download_barcodes,
    figure,
    kept_on_screen,
    settled,
    upload,
)

POOL = Scenario(
    modalities="rna", nuclei=300, depth=2000, genes=400, cell_types=3, donors=2, empties=2000
)
# The share of a canvas's dots that are grey, to the left and to the right of its middle.
GREY = """(canvas) => {
    const {data, width} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const [grey, inked] = [[0, 0], [0, 0]];
    for (let at = 0; at < data.length; at += 4) {
        const [side, colour] = [+((at / 4) % width > width / 2), data.slice(at, at + 3).join()];
        inked[side] += colour !== "255,255,255";
        grey[side] += colour === "205,210,216";
    }
    return grey.map((pixels, side) => pixels / inked[side]);
}"""


def drawn(page):
    settled(page)
    expect(page.locator(".map-plots")).to_have_attribute("data-drawn", "true")
    return page.locator(".map-plot canvas")


def lasso_left_half(page):
    page.get_by_role("button", name="Lasso to drop").click()
    canvas = drawn(page)
    canvas.evaluate("canvas => canvas.scrollIntoView({block: 'center'})")
    left, top, width, height = canvas.bounding_box().values()
    page.mouse.move(left + 2, top + 2)
    page.mouse.down()
    for x, y in ((width / 2, 2), (width / 2, height - 2), (2, height - 2)):
        page.mouse.move(left + x, top + y, steps=3)
    page.mouse.up()
    expect(page.get_by_role("button", name="Remove lasso 1")).to_be_visible()


def test_a_map_is_made_named_and_cut(page, server, tmp_path, assert_accessible):
    made = simulated_run(tmp_path, POOL, 5)
    run_id = server.import_run(made.folder, "A pool")
    page.goto(f"{server.url}/#/runs/{run_id}?tab=map")
    page.locator(".map-plots").wait_for(timeout=600_000)  # in a new environment, UMAP compiles
    drawn(page)
    link = f"{server.url}/api/runs/{run_id}/exports/map.csv"
    (tmp_path / "map.csv").write_bytes(page.request.get(link).body())
    places = pd.read_csv(tmp_path / "map.csv", index_col=0)
    found = pd.read_csv(made.folder / "droplets.tsv", sep="\t", index_col=0)
    found = found.query("call == 'singlet'")
    types = pd.DataFrame(made.truth.droplets).set_index("barcode")["cell_type"][found.index]
    nearest = NearestNeighbors(n_neighbors=1).fit(places.loc[found.index]).kneighbors()[1][:, 0]
    assert np.mean(types.to_numpy()[nearest] == types.to_numpy()) > 0.9
    assert adjusted_rand_score(types, found["cluster"]) > 0.9
    expect(figure(page, "markers")).to_contain_text("Corrected")
    assert_accessible(page, "map")

    for cluster in ("cluster 1", "cluster 2"):
        page.get_by_label(f"Name of {cluster}").fill("<b>T")
        page.get_by_label(f"Name of {cluster}").press("Enter")
    legend = page.get_by_role("list", name="Colours of").get_by_role("listitem")
    expect(legend).to_have_text(["<b>T", "cluster 3", "dropped"])
    page.get_by_role("row", name="cluster 3").get_by_role("button").first.click()
    expect(page.locator(".map-plot h3")).to_have_text(["Raw", "Corrected"])
    page.get_by_label("Colour by").select_option("rho_rna")

    # Two bands of the user's own, so that it is known what the left half holds.
    rows = (f"{b},{at % 2 * 500 + at % 7},{at}\n" for at, b in enumerate(found.index))
    upload(page, "Coordinates", "own.csv", "barcode,x,y\n" + "".join(rows))
    expect(page.get_by_text("From own.csv.")).to_be_visible()
    assert drawn(page).evaluate(GREY) == [0, 0]
    lasso_left_half(page)
    right = list(found.index[1::2])
    expect(page.get_by_test_id("kept")).to_have_text(str(len(right)))
    assert drawn(page).evaluate(GREY) == [1, 0]
    page.get_by_role("textbox", name="Name for these cutoffs").fill("right")
    page.get_by_role("button", name="Save", exact=True).click()
    saved, address = page.get_by_role("button", name="right", exact=True), page.url
    expect(saved).to_have_attribute("aria-pressed", "true")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_test_id("kept")).to_have_text(str(len(found)))
    saved.click()
    expect(page).to_have_url(address)
    page.reload()
    assert kept_on_screen(page) == len(right)
    assert download_barcodes(page) == right
