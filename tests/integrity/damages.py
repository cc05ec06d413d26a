"""Ways to damage a run's folder, each with words that its refusal must hold."""

import gzip
import json
import shutil

import h5py
import numpy as np
import pandas as pd


def table(name, change):
    def damage(folder):
        rows = pd.read_csv(folder / name, sep="\t", dtype=str, keep_default_na=False)
        change(rows).to_csv(folder / name, sep="\t", index=False)

    return damage


def droplets(change):
    return table("droplets.tsv", change)


def donors(change):
    return table("donors.tsv", change)


def a_singlet(**values):
    def change(rows):
        rows.loc[(rows.call == "singlet").idxmax(), list(values)] = list(values.values())
        return rows

    return droplets(change)


def content(name, change):
    return lambda folder: (folder / name).write_bytes(change((folder / name).read_bytes()))


def halved(name):
    return content(name, lambda data: data[: len(data) // 2])


def without_last_line(data):
    return b"".join(data.splitlines(keepends=True)[:-1])


def removed(name):
    return lambda folder: (folder / name).rename(folder.parent / "removed")


def borrowed(name, shape):
    def damage(folder):
        removed(name)(folder)
        source = folder.parent / shape / name
        (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / name)

    return damage


def array(name, change):
    path = f"counts/{name}.npy"
    return lambda folder: np.save(folder / path, change(np.load(folder / path)))


def corrected(name, change):
    def damage(folder):
        with h5py.File(folder / "corrected.h5", "r+") as file:
            file[f"matrix/{name}"][:] = change(file[f"matrix/{name}"][:])

    return damage


def summary(**values):
    return content("summary.json", lambda data: json.dumps(json.loads(data) | values).encode())


def renamed_everywhere_but_the_genotypes(folder):
    for name in ("droplets.tsv", "donors.tsv"):
        content(name, lambda data: data.replace(b"unknown1", b"Ann"))(folder)


def without_last_entry(data):
    return gzip.compress(without_last_line(gzip.decompress(data)))


PREFIXED = droplets(lambda rows: rows.assign(barcode="pool1_" + rows.barcode))
LEARNED, MTX = "learned_genotypes.vcf.gz", "corrected/matrix.mtx.gz"

# Done to the run with a learned donor, which has every kind of file.
DAMAGES = {
    "no droplets": (removed("droplets.tsv"), "droplets.tsv is missing"),
    "empty droplets": (content("droplets.tsv", lambda data: b""), "droplets.tsv is empty"),
    "cut in a line": (content("droplets.tsv", lambda data: data[:-60]), "of 40 columns"),
    "cut in a number": (content("droplets.tsv", lambda data: data[:-2]), "its last line"),
    "cut after a line": (content("droplets.tsv", without_last_line), "and summary.json says"),
    "commas": (content("droplets.tsv", lambda data: data.replace(b"\t", b",")), "by tabs"),
    "UTF-16": (content("droplets.tsv", lambda data: data.decode().encode("utf-16")), "UTF-8"),
    "no column": (droplets(lambda rows: rows.drop(columns="rho_rna")), "no column rho_rna"),
    "column twice": (droplets(lambda rows: rows[[*rows, "call"]]), "two columns of one name"),
    "row twice": (droplets(lambda rows: rows.iloc[[0, *rows.index]]), "listed twice"),
    "no barcode": (a_singlet(barcode=""), "a barcode is blank"),
    "prefixed barcodes": (PREFIXED, "pool1_AAAAGGCGGACGTGAT-1 is not among the counted"),
    "rho of 7": (a_singlet(rho_rna="7"), "rho_rna of AAAATGCTGTGTCCGC-1 is 7.0, not between"),
    "rho of inf": (a_singlet(rho_rna="inf"), "is inf, not between 0 and 1"),
    "negative rho": (a_singlet(rho_rna_ml="-0.1"), "is -0.1, not between 0 and 1"),
    "rho in words": (a_singlet(rho_rna="high"), "rho_rna is high, not a number"),
    "rho past its interval": (a_singlet(rho_rna="0.99"), "outside its interval"),
    "rho blanked": (a_singlet(rho_rna=""), "is blank, outside its interval"),
    "rho of no modality": (a_singlet(rho_atac="0.1"), "no such modality"),
    "negative count": (a_singlet(n_rna="-5"), "is -5, not a count"),
    "other count": (a_singlet(n_rna="5"), "is 5, but 788 in the counts"),
    "unknown call": (a_singlet(call="Singlet"), "unknown call Singlet"),
    "other call": (a_singlet(call="doublet"), "is called doublet, but p_doublet is 0.075"),
    "other posterior": (a_singlet(p_empty="0.5"), "do not add up to 1"),
    "posterior blanked": (a_singlet(p_empty="", p_doublet=""), "do not add up to 1"),
    "singlet of nobody": (a_singlet(donor=""), "called singlet, but donor is blank"),
    "singlet of two": (a_singlet(donor2="donor1"), "called singlet, but donor2 is donor1"),
    "other donor": (a_singlet(donor="donor1"), "donor1 has 16 singlets, but droplets.tsv has 17"),
    "unknown runner-up": (a_singlet(runner_up="donor1 + Ann"), "runner_up donor1 + Ann"),
    "unknown cluster": (a_singlet(cluster="T cell"), "cluster T cell, which profiles.npz lacks"),
    "renamed in droplets": (droplets(lambda rows: rows.replace("donor1", "Ann")), "donor Ann"),
    "renamed in donors": (donors(lambda rows: rows.replace("donor1", "Ann")), "donor donor1"),
    "renamed in both": (renamed_everywhere_but_the_genotypes, "not the learned donors"),
    "no donors": (removed("donors.tsv"), "donors.tsv is missing"),
    "donor twice": (donors(lambda rows: rows.iloc[[0, *rows.index]]), "donor1 is listed twice"),
    "other shares": (donors(lambda rows: rows.assign(soup_share="0.5")), "adds up to 1.5"),
    "unknown status": (donors(lambda rows: rows.assign(status="ok")), "unknown status ok"),
    "absent with cells": (donors(lambda rows: rows.assign(status="absent")), "has its cells"),
    "halved summary": (halved("summary.json"), "summary.json is missing or damaged"),
    "another's summary": (borrowed("summary.json", "matrix"), "summary.json says 45"),
    "other summary": (summary(n_barcodes=7), "summary.json says 7"),
    "newer summary": (summary(format=99), "A newer Ambiscope"),
    "no counts": (removed("counts"), "counts/index.json is missing"),
    "another's counts": (borrowed("counts", "cellsnp"), "counts are another run's"),
    "no array": (removed("counts/rna.total.npy"), "counts are missing or damaged"),
    "halved array": (halved("counts/rna.features.counts.npy"), "counts are missing or damaged"),
    "bad header": (content("counts/barcodes.npy", lambda d: d.replace(b"}", b"(", 1)), "damaged"),
    "short array": (array("rna.molecules.allele", lambda a: a[1:]), "allele.npy has the wrong"),
    "site past the end": (array("rna.molecules.site", lambda a: a + 10**6), "site.npy has"),
    "starts reversed": (array("rna.features.start", np.flip), "start.npy does not fit"),
    "barcodes reversed": (array("barcodes", np.flip), "not a sorted list"),
    "zeroed counts": (array("rna.features.counts", np.zeros_like), "share_in_genes of"),
    "no h5": (removed("corrected.h5"), "corrected.h5 is missing"),
    "halved h5": (halved("corrected.h5"), "corrected.h5 is missing or damaged"),
    "another's h5": (borrowed("corrected.h5", "multiome"), "features are not those of the counts"),
    "h5 of other cells": (corrected("barcodes", np.flip), "not the cells of droplets.tsv"),
    "h5 of more": (corrected("data", lambda a: a + 1), "more than was counted"),
    "h5 past its features": (corrected("indices", lambda a: a + 10**6), "corrected.h5"),
    "no mtx": (removed("corrected"), "barcodes.tsv.gz is missing"),
    "halved mtx": (halved(MTX), "matrix.mtx.gz is cut short"),
    "short mtx": (content(MTX, without_last_entry), "matrix.mtx.gz does not agree"),
    "halved profiles": (halved("profiles.npz"), "profiles.npz is damaged"),
    "another's profiles": (borrowed("profiles.npz", "multiome"), "profiles.npz is another run's"),
    "no genotypes": (removed(LEARNED), "vcf.gz is missing"),
    "halved genotypes": (halved(LEARNED), "vcf.gz is cut short"),
    "genotypes cut at a block": (content(LEARNED, lambda data: data[:-28]), "vcf.gz is cut short"),
}
