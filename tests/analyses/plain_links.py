"""Both tests of docs/links.md, one pair at a time, on dense counts."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial.distance import cosine


def gene_starts(gtf):
    lines = pd.read_csv(gtf, sep="\t", header=None)
    lines = lines[lines[2] == "gene"]
    names = lines[8].str.extract('gene_name "(.+?)"')[0]
    starts = np.where(lines[6] == "-", lines[4], lines[3]) - 1
    return dict(zip(names, zip(lines[0], starts, strict=True), strict=True))


def place(peak):
    contig, span = peak.split(":")
    return contig, *map(int, span.split("-"))


def pairs(genes, peaks, starts):
    """`genes` and `peaks` are tables of nuclei by features."""
    usable = [(peak, *place(peak)) for peak in peaks.columns[(peaks > 0).sum() >= 10]]
    for gene in genes.columns[(genes > 0).mean() >= 0.1]:
        for peak, contig, first, end in usable:
            distance = max(first - starts[gene][1], starts[gene][1] - (end - 1), 0)
            if contig == starts[gene][0] and distance <= 500_000:
                yield gene, peak, distance


def within_clusters(genes, peaks, cells):
    """A function from a gene and a peak to r and p."""
    molecules, depth = (table.sum(axis=1).to_numpy() for table in (genes, peaks))
    clusters = [(cells["cluster"] == name).to_numpy() for name in cells["cluster"].unique()]
    rho = [cells[c].fillna(cells[c].mean()).to_numpy() for c in ("rho_rna", "rho_atac")]
    columns = [*clusters, *pd.get_dummies(cells["donor"]).to_numpy().T, *rho]
    columns += [np.log(molecules), np.log(depth)]
    columns += [each * inside for each in rho for inside in clusters if inside.sum() >= 48]
    root = np.sqrt(depth)[:, None]
    design = np.column_stack(columns) * root

    def expected(counts, total):
        return sum(
            inside * total * counts[inside].sum() / total[inside].sum() for inside in clusters
        )

    seen = genes.loc[:, (genes > 0).mean() >= 0.1]
    values = seen.apply(lambda x: np.log((x + 4) / (expected(x.to_numpy(), molecules) + 4))) * root

    def residuals(design):
        return values - design @ np.linalg.lstsq(design, values)[0]

    first, free = residuals(design), len(cells) - np.linalg.matrix_rank(design)
    axes, strengths, _ = np.linalg.svd(first / np.linalg.norm(first, axis=0), full_matrices=False)
    strong = strengths**2 > 1.15 * (1 + np.sqrt(first.shape[1] / free)) ** 2
    weights = residuals(np.hstack([design, axes[:, strong]])) / root

    def test(gene, peak):
        w, x = weights[gene].to_numpy(), peaks[peak].to_numpy()
        left, cumulants = x - expected(x, depth), np.zeros(2)
        for inside in clusters:
            n = depth[inside]
            for power in (2, 3) if len(n) > 1 else ():
                moment = (left[inside] ** power).sum() / (n.sum() - n @ n / n.sum())
                cumulants[power - 2] += moment * (w[inside] ** power @ n)
        z, skew = w @ x / np.sqrt(cumulants[0]), cumulants[1] / cumulants[0] ** 1.5
        tail = stats.pearson3.sf(abs(z), abs(skew)) if z * skew > 0 else stats.norm.sf(abs(z))
        return 1 - cosine(w * root[:, 0], left / root[:, 0]), min(2 * tail, 1)

    return test


def signac(genes, peaks, starts, gc=None):
    expression = np.log1p(genes.div(genes.sum(axis=1), axis=0) * 1000)
    peaks = peaks.loc[:, (peaks > 0).sum() >= 10]
    contig, first, end = map(np.array, zip(*map(place, peaks.columns), strict=True))
    traits = pd.DataFrame({"count": np.log(peaks.sum()), "width": np.log(end - first)})
    if gc is not None:
        traits["gc"] = gc
    traits = (traits - traits.mean()) / traits.std()

    def test(gene, peak):
        r = pd.Series(stats.pearsonr(peaks, expression[[gene]], axis=0)[0], peaks.columns)
        alike = np.argsort(((traits - traits.loc[peak]) ** 2).sum(axis=1).to_numpy())[:200]
        others = r.iloc[alike][contig[alike] != starts[gene][0]]
        return r[peak], 2 * stats.norm.sf(abs(r[peak] - others.mean()) / others.std())

    return test
