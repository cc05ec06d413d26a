"""Hashtags and their samples, in the forms that users have."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import ambiscope
from ambiscope.base.errors import InputError
from ambiscope.base.settings import Inputs, Settings
from ambiscope.base.surface import Surface
from ambiscope.base.user_files.folders import inputs_from
from ambiscope.base.user_files.roles import role_of
from ambiscope.core.gather import gather

RNG = np.random.default_rng(1)
BARCODES = sorted("".join(bases) + "-1" for bases in RNG.choice(list("ACGT"), (60, 16)))
TAGS = pd.DataFrame(RNG.poisson(4, (60, 3)) + 1, BARCODES, ["HTO_1", "HTO_2", "HTO_3"])
GENES = pd.DataFrame(RNG.poisson(40, (60, 20)), BARCODES, [f"G{g}" for g in range(20)])
ANTIBODY, CMO = "Antibody Capture", "Multiplexing Capture"


def write_mtx(folder, table, types=None):
    folder.mkdir(parents=True)
    text = io.BytesIO()
    scipy.io.mmwrite(text, scipy.sparse.coo_array(table.to_numpy().T))
    features = [f"{n}\t{n}\t{t}" for n, t in zip(table, types, strict=True)] if types else table
    files = {"barcodes.tsv": table.index, "features.tsv": features}
    for name, lines in files.items():
        (folder / f"{name}.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    (folder / "matrix.mtx.gz").write_bytes(gzip.compress(text.getvalue()))
    return folder


def with_genes(folder, kind):
    table = GENES.join(TAGS).assign(CD3=7)
    return write_mtx(folder, table, ["Gene Expression"] * 20 + [kind] * 3 + [ANTIBODY])


def cite_seq_count(folder, counts=TAGS):
    table = counts.add_suffix("-GTCAACTCTTTAGCG").assign(unmapped=9).rename(lambda b: b[:16])
    write_mtx(folder / "umi_count", table)
    write_mtx(folder / "read_count", table * 3)
    return folder


def text(table, path, before="", **options):
    path.write_text(before + table.to_csv(**options))
    return path


def loaded(**given):
    settings = Settings(hashtag_names=given.pop("hashtag_names", []))
    counts = gather(Inputs(**given), settings, 1).counts
    found = Surface.hashtags(counts)
    return counts, found and pd.DataFrame(found.dense(np.arange(60)), columns=found.names)


FORMS = {
    "by barcode": lambda p: text(TAGS, p),
    "by tag": lambda p: text(TAGS.T, p),
    "R": lambda p: text(TAGS.T, p, sep=" ", index_label=False),
    "numbered rows": lambda p: text(TAGS.rename_axis("barcode").reset_index(), p),
    "spreadsheet": lambda p: text(TAGS[::-1] * 1.0, p, "Pool 1\n\n", sep=";", decimal=","),
    "with sums": lambda p: text(TAGS.assign(no_match=3, total_reads=99).T, p, sep="\t"),
    "barcodes last": lambda p: text(TAGS.assign(nCount_HTO=9, cell=BARCODES), p, index=False),
    "a row of totals": lambda p: text(TAGS.T.assign(Total=TAGS.sum()).T, p),
    "CITE-seq-Count": cite_seq_count,
    "its umi_count": lambda p: cite_seq_count(p) / "umi_count",
    "CellPlex": lambda p: with_genes(p, CMO),
    "among antibodies": lambda p: with_genes(p, ANTIBODY),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_counts_alone_or_beside_genes(form, tmp_path):
    path, genes = FORMS[form](tmp_path / "tags"), write_mtx(tmp_path / "genes", GENES)
    for others in ({}, {"matrix": genes}):
        _, table = loaded(hashtags=path, **others)
        assert list(table) == list(TAGS)
        assert (table.to_numpy() == TAGS.to_numpy()).all()


def test_a_matrix_gives_its_own_hashtags(tmp_path):
    plex, cite = with_genes(tmp_path / "plex", CMO), with_genes(tmp_path / "cite", ANTIBODY)
    assert list(loaded(matrix=plex)[1]) == list(TAGS)
    assert loaded(matrix=plex, hashtag_names="none")[1] is None
    assert loaded(matrix=cite)[1] is None
    assert "hashtags_unnamed" in [finding.code for finding in ambiscope.check(matrix=cite)]
    counts, table = loaded(matrix=cite, hashtag_names="hto-1, HTO_3")
    assert list(table) == ["HTO_1", "HTO_3"]
    assert Surface.antibodies(counts).names == ("HTO_2", "CD3")


@pytest.mark.parametrize(
    "content",
    [
        "hashtag,sample\nHTO_1,day 0\nHTO_2,day 7\nHTO_3,day 7\n",
        "HTO_1\tday 0\nHTO_2\tday 7\nHTO_3\tday 7",
        "Pool 1\r\n\r\nSample ID;Notes;HTO\r\nday 0;;hto1\r\nday 7;x;hto2\r\nday 7;;hto3\r\n",
        '"tag","sample"\n"1","HTO_1","day 0"\n"2","HTO_2","day 7"\n"3","HTO_3","day 7"\n',
        "[libraries]\nfastq_id,fastqs\na,/b\n[samples]\nsample_id,cmo_ids\nday 0,HTO_1\n"
        "day 7,HTO_2|HTO_3\n",
    ],
)
def test_a_table_names_the_samples_and_a_samples_tags_add_up(content, tmp_path):
    (tmp_path / "table.csv").write_text(content)
    matrix = with_genes(tmp_path / "cite", ANTIBODY)
    _, table = loaded(matrix=matrix, hashtag_table=tmp_path / "table.csv")
    assert table.sum().to_dict() == {
        "day 0": TAGS.HTO_1.sum(),
        "day 7": TAGS.iloc[:, 1:].sum().sum(),
    }


@pytest.mark.parametrize(
    ("counts", "table", "code", "words"),
    [
        (TAGS / 3, None, "bad_count_table", "not a whole count"),
        (TAGS.assign(call="Singlet"), None, "bad_count_table", "Under call"),
        (TAGS.astype(str) + ".000", None, "bad_count_table", "not a whole count"),
        (pd.concat([TAGS, TAGS[:1]]), None, "barcode_repeated", "twice"),
        (TAGS.rename(lambda b: b[15::-1]), None, "barcodes_unmatched", "0%"),
        (TAGS, "tag,sample\nHTO_1,a\nHTO_9,b", "hashtag_unknown", "HTO_9"),
        (TAGS, "tag,sample\nHTO_1,a\nHTO_1,b", "bad_hashtag_table", "both a and b"),
        (TAGS, "HTO_1,a,x\nHTO_2,b,y", "bad_hashtag_table", "not clear"),
    ],
)
def test_bad_files_are_refused_with_their_fault(counts, table, code, words, tmp_path):
    given = {
        "hashtags": text(counts, tmp_path / "a.csv"),
        "matrix": write_mtx(tmp_path / "g", GENES),
    }
    if table:
        given["hashtag_table"] = tmp_path / "b.csv"
        given["hashtag_table"].write_text(table)
    with pytest.raises(InputError, match=words) as caught:
        loaded(**given)
    assert caught.value.code == code


def test_roles_are_told_by_names_since_any_table_holds_numbers(tmp_path):
    def role(name, table):
        return role_of(name, table.to_csv().encode())

    plain = TAGS.set_axis(list("abc"), axis=1)
    assert [role("counts.csv", TAGS), role("counts.csv", TAGS.T)] == ["hashtags"] * 2
    assert [role("pool_hto.csv", plain), role("ADT.csv", plain.T)] == ["hashtags", "antibodies"]
    assert role("metrics.csv", plain) is None
    assert role_of("a.csv", b"hashtag,sample\nHTO_1,a\n") == "hashtag_table"
    assert inputs_from(cite_seq_count(tmp_path), {}) == Inputs(hashtags=tmp_path / "umi_count")
