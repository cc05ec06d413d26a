"""A folder whose ATAC BAM is gone, from the form to a cutoff on TSS enrichment."""

import re
import shutil

from playwright.sync_api import expect

from tests.browser.dashboard_page import drag, figure, kept_on_screen, open_tab
from tests.browser.intake_page import button, card, drop, roles_on_screen, started_run


def test_fragments_stand_in_for_the_bam(user, form, small_pool, tmp_path, assert_accessible):
    outs = tmp_path / "outs"
    shutil.copytree(small_pool, outs, ignore=shutil.ignore_patterns("truth", "atac_*bam*", "*.h5"))
    drop(form, outs)
    assert roles_on_screen(form)["outs/atac_fragments.tsv.gz"] == "fragments"
    button(form, "Tick all").click()
    expect(card(form, "Checks")).to_contain_text("ATAC fragments of")
    assert_accessible(form, "new-fragments")
    button(form, re.compile("^Upload .* and start$")).click()
    assert user.api.ended(started_run(form))["state"] == "done"

    singlets = kept_on_screen(form)
    drag(form, "rho_atac_by_nucleosome", "x", 1.7)
    expect(form.get_by_role("textbox", name="Nucleosome signal, at most")).to_have_value("1.7")
    assert 0 < kept_on_screen(form) < singlets
    figure(form, "rho_atac_by_tss")
    assert_accessible(form, "fragments-ambient")
    open_tab(form, "Calls and donors")
    figure(form, "n_atac_by_tss_enrichment")
    assert_accessible(form, "fragments-calls")
