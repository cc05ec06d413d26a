"""Agreement with a tool whose donors have other names."""

import pytest

from ambiscope.qc.review import Review
from tests.qc.oracle import rows_of
from tests.qc.runs import make_run


@pytest.mark.parametrize(
    ("ours", "theirs", "agreeing"),
    [
        ("A B unknown1 unknown2", "A B donor3 donor2", 4),
        ("A B unknown1 unknown2", "A B D C", 4),
        ("A B unknown1 unknown2", "A B unknown2 unknown1", 4),
        ("donor1 donor2 donor3 donor4", "donor2 donor0 donor3 donor1", 4),
        ("donor0 donor1 donor2 donor3", "donor2 donor0 donor3 donor1", 4),
        ("1 2 3 4", "3 2 1 0", 4),
        # Swapped samples are a real disagreement.
        ("A B C D", "A B D C", 2),
        ("donor1 donor2 donor3 donor4", "donor1 donor2 donor4 donor3", 2),
    ],
)
def test_the_same_partition_agrees_unless_real_names_differ(tmp_path, ours, theirs, agreeing):
    ours, theirs = ours.split(), theirs.split()
    statuses = ["learned" if name.startswith("unknown") else "genotyped" for name in ours]
    run = make_run(tmp_path, donors=ours, statuses=statuses, features=False)
    singlets = [row for row in rows_of(run.folder) if row["call"] == "singlet"]
    lines = [f"{row['barcode']}\t{theirs[ours.index(row['donor'])]}\n" for row in singlets]
    (tmp_path / "calls").write_text("cell\tdonor_id\n" + "".join(lines))
    layout = Review(run, other_calls=[tmp_path / "calls"]).figure("agreement_0").layout
    note = layout.title.subtitle.text.replace("<br>", " ")
    share = sum(row["donor"] in ours[:agreeing] for row in singlets) / len(singlets)
    assert f"; {share:.1%} of them have the same donor" in note
    assert (f"{theirs[3]} as {ours[3]}" in note) == (agreeing == 4)
    assert list(layout.xaxis.ticktext[:4]) == (theirs if agreeing == 4 else ours)
