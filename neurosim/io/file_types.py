"""The one table of file types: their extensions, their magic bytes, and what is read from them."""

import re
from codecs import BOM_UTF8
from enum import Enum
from os import PathLike
from pathlib import Path, PurePath
from typing import NamedTuple

from neurosim import limits
from neurosim.errors import InvalidValueError

MAX_GRAPH_BYTES = 2**28

# The extensions that `save` writes. Only the networks can be loaded again.
NETWORK_SUFFIXES = (".toml", ".json", ".graphml")
PICTURE_SUFFIXES = (".svg", ".png", ".pdf", ".dot", ".gv", ".mmd", ".mermaid", ".tex", ".tikz")
RUNTIME_SUFFIXES = (".onnx", ".v")  # a network for another program to run
TRACE_SUFFIXES = (".csv", ".npz")

GZIP_MAGIC = b"\x1f\x8b"
OLE_MAGIC = b"\xd0\xcf\x11\xe0"  # the container of .xls and .doc
ZIP_MAGIC = b"PK\x03\x04"


class FileRole(Enum):
    """What a file is read as."""

    SCENARIO = "a scenario"
    NETWORK = "a network"
    TABLE = "a table"
    AUTOMATON = "an automaton"


class FileType(NamedTuple):
    """One row of `FILE_TYPES`."""

    description: str
    extensions: str  # separated by spaces
    signature: bytes | None = None  # a regular expression for the start of the content
    role: FileRole | None = None  # None if neurosim does not read this type
    advice: str = ""  # what to do with the file when it is refused

    @property
    def suffixes(self) -> list[str]:
        """Each extension, with its dot."""
        return self.extensions.split()


_MAX_SIGNATURE_BYTES = 2**16
_COMMENTS = rb"(?:\s++|(?:#|%|//)[^\n]*)*+"
_XML_PROLOG = rb"(?:\s++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)*+"
_EXPORT_GRAPHML = "export it as GraphML"
_EXPORT_TRUTH_TABLE = "export its truth table"
_CONVERT_NETLIST = "convert it to .bench, as ABC's write_bench does"
_UNPACK = "unpack it first"
_USE_AS_DATA = "name it under [data] in a scenario"

HTML = FileType(
    "a web page",
    ".html .htm",
    rb"(?i)\s*<(?:!DOCTYPE html|html[\s>])",
    advice="if it came from a download link, download the raw file",
)
ZIP = FileType("a zip archive", ".zip", ZIP_MAGIC, advice=_UNPACK)
ARFF = FileType(
    "an ARFF table", ".arff", _COMMENTS + rb"(?i:@relation)\s", FileRole.TABLE, _USE_AS_DATA
)
JFLAP = FileType("a JFLAP file", ".jff", _XML_PROLOG + rb"<structure>", FileRole.AUTOMATON)

# The first row whose signature or extension matches names the file. So a format precedes its
# container (zip, OLE, XML or JSON), and the rows that have only an extension come late.
FILE_TYPES = [
    # Documents and images
    FileType(
        "rich text from a word processor, such as TextEdit or WordPad",
        ".rtf",
        rb"\{\\rtf",
        advice="save it as plain text",
    ),
    FileType("a PDF document", ".pdf", rb"%PDF-"),
    FileType(
        "a Word document",
        ".doc .docx",
        ZIP_MAGIC + rb".*word/document|" + OLE_MAGIC + rb".*W\0o\0r\0d\0D\0o\0c",
    ),
    FileType("a LibreOffice Writer document", ".odt", ZIP_MAGIC + rb".{,99}opendocument\.text"),
    FileType("a slide presentation", ".ppt .pptx .odp", ZIP_MAGIC + rb".*ppt/presentation"),
    FileType("an Apple Pages document", ".pages"),
    FileType("an Apple Numbers document", ".numbers", advice="export it as CSV"),
    FileType("a picture", ".png .jpg .jpeg .heic .gif .webp", rb"\x89PNG|\xff\xd8\xff|GIF8[79]a"),
    FileType("an SVG picture", ".svg", _XML_PROLOG + rb"<svg[\s/>]"),
    FileType("a draw.io diagram", ".drawio", _XML_PROLOG + rb"<mxfile[\s>]"),
    FileType("a Jupyter notebook", ".ipynb", rb'\s*\{\s*"cells"\s*:\s*\['),
    # Data sets and models
    FileType(
        "a MATLAB .mat file",
        "",  # Octave writes text tables under the same extension
        rb"MATLAB \d\.\d MAT-file",
        advice="save the table as CSV with writematrix",
    ),
    FileType(
        "an idx file, as MNIST comes in",
        "",
        rb"\0\0[\x08-\x0e][\x01-\x04]\0",
        advice="use a CSV copy of the data",
    ),
    FileType(
        "a NumPy array file",
        ".npy .npz",
        rb"\x93NUMPY",
        advice="save the table as CSV with numpy.savetxt",
    ),
    FileType("a Parquet file", ".parquet", rb"PAR1\x15"),
    FileType("an Arrow file", ".arrow .feather", rb"ARROW1\0"),
    FileType("an HDF5 file", ".h5 .hdf5", rb"\x89HDF"),
    FileType("an SQLite database", ".sqlite", rb"SQLite format 3\0"),
    FileType("a data file of SPSS, Stata, SAS or R", ".sav .dta .sas7bdat .rds .rdata .rda"),
    FileType("a Python pickle", ".pkl .pickle .joblib", rb"\x80[\x02-\x05]"),
    FileType("a model of a deep learning framework", ".onnx .pt .pth .keras .safetensors"),
    # Graphs, circuits and automata
    FileType("a GEXF graph", ".gexf", _XML_PROLOG + rb"<gexf[\s>]", advice=_EXPORT_GRAPHML),
    FileType("a Gephi project", ".gephi", advice=_EXPORT_GRAPHML),
    FileType(
        "a Cytoscape JSON graph",
        ".cyjs .cx .cx2",
        rb'\s*\{.{,4096}"elements"\s*:\s*\{\s*"(?:nodes|edges)"',
        advice=_EXPORT_GRAPHML,
    ),
    FileType("a Cytoscape file", ".cys .xgmml .sif", advice=_EXPORT_GRAPHML),
    FileType("a NeuroML model", ".nml", _XML_PROLOG + rb"<neuroml[\s>]"),
    FileType(
        "a Logisim circuit", ".circ", _XML_PROLOG + rb"<project source=", advice=_EXPORT_TRUTH_TABLE
    ),
    FileType("a Digital circuit", ".dig", _XML_PROLOG + rb"<circuit>", advice=_EXPORT_TRUTH_TABLE),
    FileType("a Digital state machine", ".fsm", _XML_PROLOG + rb"<fsm>"),
    FileType(
        "a JFLAP 8 file",
        ".jflap",
        _XML_PROLOG + rb"<structure\s[^>]*type=",
        advice="draw the automaton in JFLAP 7, which saves .jff",
    ),
    JFLAP,
    HTML,
    # Containers
    FileType(
        "a workbook",
        ".xlsx .xlsm .xlsb .xls .ods",
        OLE_MAGIC + rb"|" + ZIP_MAGIC + rb".*(?:xl/workbook|opendocument\.spreadsheet)",
        FileRole.TABLE,
        _USE_AS_DATA,
    ),
    ZIP,
    FileType(
        "an archive other than a zip",
        ".gz .tgz .tar .bz2 .xz .7z .rar",
        GZIP_MAGIC + rb"|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|.{257}ustar(?:  )?\0",
        advice=_UNPACK,
    ),
    FileType("a GraphML network", ".graphml", None, FileRole.NETWORK),
    FileType("an XML document", ".xml", rb"\s*<(?:\?xml|graphml)\s", FileRole.NETWORK),
    FileType("a JSON document", ".json", rb'\s*(?:\[\s*)?\{\s*"[^"]*"\s*:', FileRole.NETWORK),
    # Plain text
    FileType("a BLIF netlist", ".blif", _COMMENTS + rb"\.model\s", advice=_CONVERT_NETLIST),
    FileType("an AIGER netlist", ".aag .aig", rb"a[ai]g(?: \d+){5}", advice=_CONVERT_NETLIST),
    FileType("a KISS state table", ".kiss .kiss2", _COMMENTS + rb"(?:\.[iop] \d+\s+)+\.s \d"),
    FileType("an Espresso PLA file", ".pla", _COMMENTS + rb"\.i \d", advice=_CONVERT_NETLIST),
    FileType("Verilog or VHDL source", ".v .sv .vhd .vhdl"),
    FileType("a DIMACS CNF formula", ".cnf"),
    FileType(
        "a Graphviz DOT graph",
        ".dot .gv",
        _COMMENTS + rb'(?:strict\s+)?(?:di)?graph(?:\s+\w+|\s*"[^"]*")?\s*\{',
    ),
    FileType("a GML graph", ".gml", _COMMENTS + rb"graph\s*\[", advice=_EXPORT_GRAPHML),
    FileType("a Pajek graph", ".net .paj", _COMMENTS + rb"(?i:\*vertices)\s+\d"),
    FileType("a Trivial Graph Format file", ".tgf", advice=_EXPORT_GRAPHML),
    FileType("a Mermaid diagram", ".mmd .mermaid", rb"\s*(?:flowchart [A-Z]{2}\s|stateDiagram)"),
    FileType("LaTeX source", ".tex .tikz", _COMMENTS + rb"\\(?:documentclass|begin\{)"),
    FileType("a YAML document", ".yaml .yml"),
    FileType("an ISCAS netlist", ".bench", _COMMENTS + rb"INPUT\(\w+\)\r?\n", FileRole.NETWORK),
    ARFF,
    FileType("a table", ".csv .tsv .data .svm .libsvm", None, FileRole.TABLE, _USE_AS_DATA),
    FileType("a Markdown document", ".md .markdown", None, FileRole.TABLE, _USE_AS_DATA),
    FileType("a scenario", ".toml", None, FileRole.SCENARIO),
    FileType("a Python file", ".py", None, FileRole.SCENARIO),
]


def identify_file_type(path: str | PathLike[str], content: bytes = b"") -> FileType | None:
    """Return the type that `content` or the extension of `path` shows, or None if neither does."""
    suffix = PurePath(path).suffix.lower()
    content = content.removeprefix(BOM_UTF8)
    if not content.startswith((ZIP_MAGIC, OLE_MAGIC)):  # only these have signatures further in
        content = content[:_MAX_SIGNATURE_BYTES]
    for file_type in FILE_TYPES:
        if suffix in file_type.suffixes:
            return file_type
        if content and file_type.signature and re.match(file_type.signature, content, re.DOTALL):
            return file_type
    return None


def list_readable_file_suffixes(*roles: FileRole) -> list[str]:
    """Return the extensions of the types that are read in these roles, role by role."""
    return [
        suffix
        for role in roles
        for file_type in FILE_TYPES
        if file_type.role is role
        for suffix in file_type.suffixes
    ]


GRAPH_SUFFIXES = tuple(
    list_readable_file_suffixes(FileRole.NETWORK)
)  # readable formats with only a network


def format_readable_file_types(*roles: FileRole) -> str:
    """Return a clause such as "an automaton is read from .jff"."""
    subject = " or ".join(role.value for role in roles)
    return f"{subject} is read from {', '.join(list_readable_file_suffixes(*roles))}"


def check_file_type(file_type: FileType | None, *roles: FileRole) -> None:
    """Raise an error that names `file_type`, unless it is unknown or has one of the `roles`."""
    if file_type is None or file_type.role in roles:
        return
    if file_type.role is None:
        problem = f"this is {file_type.description}, which neurosim does not read"
    else:
        problem = f"this is {file_type.description}, not {roles[0].value}"
    clauses = [problem, file_type.advice, format_readable_file_types(*roles)]
    raise InvalidValueError(
        "; ".join(filter(None, clauses)), id="wrong_file_type", role=file_type.role
    )


def check_loadable_file_type(path: Path, content: bytes = b"") -> str:
    """Return the extension in lower case, unless the file cannot hold a scenario or a network.

    A file of unknown type passes, and is read as TOML.
    """
    suffix = path.suffix.lower()
    file_type = identify_file_type(path, content)
    check_file_type(file_type, FileRole.SCENARIO, FileRole.NETWORK)
    if file_type and suffix not in file_type.suffixes:
        raise InvalidValueError(
            f"this is {file_type.description}, and the extension selects the reader; "
            f"rename it to end in {file_type.suffixes[0]}",
            id="wrong_extension",
            suffix=file_type.suffixes[0],
        )
    return suffix


def check_savable_file_type(path: Path) -> str:
    """Return the extension in lower case, if `save` can write that format."""
    suffix = path.suffix.lower()
    if suffix not in NETWORK_SUFFIXES + RUNTIME_SUFFIXES + PICTURE_SUFFIXES + TRACE_SUFFIXES:
        raise InvalidValueError(
            f"the extension chooses the format, got {suffix!r}; use "
            f"{', '.join(NETWORK_SUFFIXES + RUNTIME_SUFFIXES)} for a network; "
            f"{', '.join(PICTURE_SUFFIXES)} for a picture; {', '.join(TRACE_SUFFIXES)} for a trace",
            id="unknown_extension",
            suffix=suffix,
        )
    return suffix


def get_file_size_limit(suffix: str) -> int:
    """Return the size limit for loading a file with this extension."""
    return MAX_GRAPH_BYTES if suffix in GRAPH_SUFFIXES else limits.MAX_SCENARIO_BYTES


def check_reloadable_size(path: Path, byte_count: int) -> None:
    """Refuse to write a network that would be too large to load again."""
    suffix = path.suffix.lower()
    max_bytes = get_file_size_limit(suffix)
    if suffix in NETWORK_SUFFIXES and byte_count > max_bytes:
        advice = "pickle the network instead" if suffix == ".json" else "try .json"
        raise InvalidValueError(
            f"the file would have {byte_count >> 20} MB, and a {suffix} file is read up to "
            f"{max_bytes >> 20} MB; {advice}",
            id="file_too_large",
            max_bytes=max_bytes,
        )
