"""The public captures, and versions of them that are harder in one way each."""

import gzip

import numpy as np
import pandas as pd

from ambiscope.base.corrected import open_corrected

# Mean F-scores of deMULTIplex2 1.0.2 with its defaults
PEER = {"lung1": 0.920, "lung2": 0.850, "lung3": 0.768, "lines": 0.872}


def capture(data, name):
    """Counts as [droplet, tag], and each droplet's tag by its genetic donor."""
    with gzip.open(data / "hashtags" / f"{name}.csv.gz", "rt") as file:
        header, *rows = (line.rstrip("\n").split(",") for line in file)
    counts = pd.DataFrame({row[0]: np.array(row[1:], np.int32) for row in rows}, header[1:])
    truth = pd.read_csv(data / "hashtags" / f"{name}_truth.tsv.gz", sep="\t", index_col=0).truth
    return counts, truth[counts.index]


def f_score(called, truth, tags):
    """Howitt et al.'s: for each tag 2 TP / (2 TP + FP + FN) over singlet calls, averaged."""
    called = called.reindex(truth.index)
    each = [(called == tag, truth == tag) for tag in tags]
    return np.mean([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in each if b.any()])


def singlets(droplets):
    return droplets.query("call == 'singlet'").set_index("barcode")["sample"]


def taught_score(counts, truth):
    """The F-score of a classifier that is taught the truth, as a measure of what the counts hold.

    It sees each tag's log count over its background, and the highest and the mean of the others'.
    """
    from sklearn.linear_model import LogisticRegression

    tags = counts.columns
    soup = [counts[tag][truth.isin(tags.drop(tag))].median() for tag in tags]
    logs, called = np.log1p(counts) - np.log1p(soup), pd.Series(None, counts.index, object)
    for tag in tags:
        own, others = logs[tag], logs.drop(columns=tag)
        top = others.max(axis=1)
        seen = np.column_stack([own, top, others.mean(axis=1), own**2, top**2, own * top])
        fit = LogisticRegression(C=100, solver="newton-cholesky").fit(seen, truth == tag)
        called[fit.predict(seen)] = tag
    return f_score(called, truth, tags)


def one_large_sample(counts, truth, tag, rng, others=0.025):
    """All the cells of one tag, and this share of the other droplets."""
    kept = (truth == tag) | (rng.random(len(truth)) < others)
    return counts[kept], truth[kept]


def among_empties(counts, truth, rng, times):
    """With empty droplets that hold as much soup as the cells do."""
    tags, n = counts.columns, int(times * len(truth))
    soup = [counts[tag][truth.isin(tags.drop(tag))].median() for tag in tags]
    mean = soup * rng.lognormal(0, 0.3, (n, 1)) * rng.gamma(20, 1 / 20, (n, len(tags)))
    every = pd.concat([counts, pd.DataFrame(rng.poisson(mean), columns=tags).rename("e{}".format)])
    return every, truth.reindex(every.index, fill_value="empty")


def harder(counts, truth, seed=0):
    rng, first = np.random.default_rng(seed), counts.columns[0]
    top = (np.log1p(counts) - np.log1p(counts).median()).to_numpy().argsort(axis=1)[:, -2:]
    pair = truth.isin(counts.columns[:2]) | ((truth == "doublet") & (top.max(axis=1) < 2))
    some = rng.random(len(truth))

    def soup(tag, n):
        return rng.poisson(counts[tag].quantile(0.3) * rng.gamma(10, 0.1, n))

    empty = pd.DataFrame({tag: soup(tag, 2 * len(truth)) for tag in counts}).rename("e{}".format)
    cases = {
        "a tenth of the counts": counts.apply(rng.binomial, p=0.1).set_axis(counts.index),
        "500 cells": counts[some < 500 / len(truth)],
        "two tags": counts.loc[pair, counts.columns[:2]],
        "one large sample": counts[(truth == first) | (some < 0.03)],
        "a failed tag": counts.assign(**{first: soup(first, len(truth))}),
        "unused tags": counts.assign(
            u1=rng.poisson(0.05, len(truth)), u2=0, u3=soup(first, len(truth))
        ),
        "empty droplets": pd.concat([counts, empty]),
    }
    for name, table in cases.items():
        known = truth.reindex(table.index, fill_value="empty")
        yield name, table, known.replace(first, "unstained") if name == "a failed tag" else known


def antibodies(data):
    names = "cells", "empties"
    return [pd.read_csv(data / "antibodies" / f"{name}.csv.gz", index_col=0).T for name in names]


def corrected_table(folder):
    from scipy import sparse

    with open_corrected(folder) as matrix:
        arrays = (matrix[name][:] for name in ("data", "indices", "indptr"))
        counts = sparse.csr_array(tuple(arrays), tuple(matrix["shape"][:][::-1])).toarray()
        barcodes, names = (matrix[name][:].astype(str) for name in ("barcodes", "features/name"))
    return pd.DataFrame(counts, barcodes, names)


def kept_shares(raw, corrected):
    """Of CD3 and CD19, in B and T cells. Other antibodies than those two say which are which."""
    raw = raw.loc[raw.index.intersection(corrected.index)]
    has_b, has_t = raw.CD20_PROT > 15, (raw.CD5_PROT > 50) & (raw.CD2_PROT > 30)
    cells = {"B": has_b & (raw.CD2_PROT <= 30), "T": has_t & (raw.CD20_PROT <= 5)}
    return {
        f"{name} in {kind}": corrected.loc[raw.index[rows], f"{name}_PROT"].sum()
        / raw.loc[rows, f"{name}_PROT"].sum()
        for name in ("CD3", "CD19")
        for kind, rows in cells.items()
    }
