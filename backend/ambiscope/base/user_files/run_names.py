"""What to call a run, from the path of its reads or counts."""

import re
from pathlib import PurePosixPath

from ambiscope.base.user_files.folders import has_stock_name

# Folders that a pipeline names alike for every library.
_STOCK_FOLDER = re.compile(
    r"outs|(umi_)?count|multi|per_sample_outs|Solo\.out|Gene(Full\w*)?|raw|filtered"
    r"|(DGE|counts)_(un)?filtered|all-(sample|well)|alevin|af_quant"
    r"|(raw|filtered)_\w+_bc_matri(x|ces)|((rna|atac)_?)?cell_?snp(_?(mat|out|lite|rna|atac))?",
    re.IGNORECASE,
)


def run_name(path: str) -> str:
    """The library's folder, with the file's name too unless pipelines give every library that."""
    *folders, file = PurePosixPath(path).parts or [path]
    own = [folder for folder in folders if not _STOCK_FOLDER.fullmatch(folder)][-1:]
    if has_stock_name(file):
        return (own or folders or [file])[-1][-200:]
    return "/".join([*own, file])[-200:]
