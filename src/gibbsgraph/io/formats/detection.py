"""The format of a graph file, from its first bytes or else its extension."""

import re
from pathlib import Path

from gibbsgraph.errors import Argument, InputError

WRITTEN_EXTENSIONS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".edges", ".edgelist"], "edges"),
    ".mtx": "mtx",
    ".graphml": "graphml",
    ".gml": "gml",
    ".net": "pajek",
    ".pdb": "pdb",
}
_TEXT_FORMATS = ("edges", "matrix", "mtx", "graphml", "gml", "pajek")
WRITTEN_FORMATS = (*_TEXT_FORMATS, "pdb")
ARRAY_FORMATS = ("npy", "npz", "mat")
FORMATS = (*_TEXT_FORMATS, "gexf", *ARRAY_FORMATS, "xlsx")

_COMMENTS = rb"(?:\s*+[#%][^\r\n]*+)*+\s*+"
_SIGNATURES = {
    "npy": rb"\x93NUMPY",
    "mat": rb"MATLAB \d\.\d MAT-file",
    "npz": rb"PK\x03\x04(?s:.){26}[^\0]{1,200}?\.npy",
    "mtx": rb"\s*+%++ *MatrixMarket",
    "gexf": rb"\s*+<(?s:.){0,1000}?(?<=<)gexf\b",
    "graphml": rb"\s*+<(\?xml|!--|!DOCTYPE|graphml)",
    "pajek": _COMMENTS + rb"(?:[^\n]*+\n\s*+){0,5}?\*(network|vertices)\s",
    "gml": _COMMENTS + rb'(?:(?:Creator|Version)\s++(?:"[^"]*+"|\S++)\s++)*+graph\s*+\[',
}
# For each format that is not read: its extensions, and its signature if it has one.
_UNSUPPORTED = {
    "Cytoscape SIF": (".sif", None),
    "Trivial Graph Format (TGF)": (".tgf", rb"(?:[0-9]++(?: [^\n]*+|\r)?\n)++#\r?\n[0-9]"),
    "UCINET DL": (".dl .##h .##d", rb"(?i)\s*+dl[\s,]++n[rcm]?\s*+="),
    "Graphviz DOT": (".dot .gv", _COMMENTS + rb'(strict\s++)?(di)?graph\s*+("[^"]*+"|\w*+)\s*+\{'),
    "JSON": (".json .cyjs .cx .cx2", rb'\s*+(\{\s*+"|\[\s*+[{\[])'),
    "GUESS GDF": (".gdf", rb"\s*+nodedef>"),
    "NetDraw VNA": (".vna", rb"(?i)\s*+\*(node|tie) data"),
    "XGMML": (".xgmml", rb"\s*+<(?s:.){0,2000}?/XGMML"),
    "DIMACS": (".dimacs .col .gr", rb"(?:c\b[^\n]*+\n)*+p (edge|col|sp|max) [0-9]"),
    "LEDA": (".gw .lgr", _COMMENTS + rb"LEDA\.GRAPH"),
    "an adjacency list": (".adjlist .metis .lgl", None),
    "graph6": (".g6 .s6", rb">>(graph|sparse)6<<"),
    "graph-tool": (".gt", None),
    "a Gephi project or a Cytoscape session": (".gephi .cys", None),
    "R data": (".rds .rda .rdata", rb"RD[XA][23]\n|X\n\0\0\0"),
    "a Python pickle": (".pkl .pickle .gpickle", rb"\x80[\x02-\x05]"),
    "an Excel 97 or OpenDocument workbook": (".xls .xlsb .ods", rb"\xd0\xcf\x11\xe0"),
    "Parquet or Feather": (".parquet .feather", rb"PAR1\x15|ARROW1\0"),
    "HDF5 or netCDF": (".h5 .hdf5 .nc", rb"\x89HDF"),
    "Stata or SPSS data": (".dta .sav", None),
    "a molecular structure": (".pdb .gro", None),
    "an archive other than gzip": (".zip .bz2 .xz .7z .tar .tgz", rb"BZh[1-9]1AY|\xfd7zXZ"),
}


def get_extension(path: Path) -> str:
    """Return the extension in lower case, without `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def detect_format(data: bytes, path: Path, has_columns: bool = False) -> str | None:
    """Return the format of a file, or None for delimited text, which may be an edge list or a matrix.

    Raises:
        InputError: If the format is known and not supported. With `has_columns`, SIF is a table.
    """
    extension = get_extension(path)
    for name, (_, signature) in _UNSUPPORTED.items():
        if signature and re.match(signature, data):
            raise _build_unsupported_error(name)
    for format, signature in _SIGNATURES.items():
        if re.match(signature, data, re.IGNORECASE):
            return format
    for name, (extensions, _) in _UNSUPPORTED.items():
        if extension in extensions.split() and not (has_columns and extension == ".sif"):
            raise _build_unsupported_error(name)
    if data.startswith(b"PK\x03\x04"):
        return "xlsx"
    return extension[1:] if extension[1:] in FORMATS[2:] and data.strip() else None


def _build_unsupported_error(name: str) -> InputError:
    return InputError(
        f"This file is {name}, which cannot be read.",
        "Export the network as GraphML or as a CSV edge list. If it is a plain edge list, pass {}.",
        Argument("format", "edges"),
    )
