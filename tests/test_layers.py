"""The package's structure: imports run one way, inside functions too, and names are documented."""

import ast
import inspect
import pkgutil
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path
from types import FunctionType

import pytest

import neurosim
from neurosim.network import EXTENSIONS

PACKAGE = Path(neurosim.__file__).parent

# A module may import from its own layer and from those before it.
LAYERS = {
    "foundation": (
        "errors limits validation strict_model arrays dataframes progress reporting logic"
    ),
    "core": "network model engines simulation training",
    "libraries": "io data memory analysis visualization plots",
    "workflows": "scenario grading sweep files",
    "interfaces": "editor cli __main__ __init__",
}
LAYER_INDICES = {
    name: index for index, names in enumerate(LAYERS.values()) for name in names.split()
}


def get_module_name(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


def get_layer_index(module):
    return LAYER_INDICES[module.partition(".")[0]]


SYNTAX_TREES = {
    get_module_name(path): ast.parse(path.read_text(encoding="utf-8"))
    for path in PACKAGE.rglob("*.py")
}


def iter_imported_modules(node, include_type_checking):
    """Yield the package's modules that are imported anywhere under `node`."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        assert not getattr(node, "level", 0), f"relative import: {ast.unparse(node)}"
        for alias in node.names:
            name = ".".join(filter(None, [getattr(node, "module", None), alias.name]))
            if name.startswith("neurosim."):
                name = name.removeprefix("neurosim.")
                yield name if name in SYNTAX_TREES else name.rpartition(".")[0] or "__init__"
        return
    is_guard = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
    skips_body = is_guard and not include_type_checking
    for child in node.orelse if skips_body else ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):  # an expression cannot contain an import statement
            yield from iter_imported_modules(child, include_type_checking)


def build_import_graph(*, include_type_checking):
    return {
        module: set(iter_imported_modules(tree, include_type_checking))
        for module, tree in SYNTAX_TREES.items()
    }


def test_import_scanner_under_type_checking_follows_its_flag():
    tree = ast.parse(
        "if TYPE_CHECKING:\n    from neurosim.network import Network\n"
        "def load():\n    from neurosim import limits\n"
    )
    assert list(iter_imported_modules(tree, True)) == ["network", "limits"]
    assert list(iter_imported_modules(tree, False)) == ["limits"]


@pytest.mark.slow
def test_imports_including_type_checking_never_reach_higher_layer():
    violations = [
        (module, imported)
        for module, imports in build_import_graph(include_type_checking=True).items()
        for imported in imports
        if get_layer_index(imported) > get_layer_index(module)
    ]
    assert violations == []


def test_runtime_imports_have_no_cycle():
    graph = build_import_graph(include_type_checking=False)
    assert set(TopologicalSorter(graph).static_order()) == set(SYNTAX_TREES)  # a cycle raises


def test_engines_and_simulation_import_network_only_for_type_checking():
    importers = [
        module
        for module, imports in build_import_graph(include_type_checking=False).items()
        if module.startswith(("model", "engines", "simulation")) and "network" in imports
    ]
    assert importers == []


@pytest.mark.slow
def test_strings_below_cli_name_no_flag_or_command():
    # These pass options to Node.js, npm and pip, or write Mermaid's arrows.
    exempt_prefixes = ("cli", "editor.site", "visualization.diagrams.mermaid")
    pattern = re.compile(r"(?<![\w-])--[a-z]{2}|`neurosim [a-z]")
    violations = []
    for module, tree in SYNTAX_TREES.items():
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        violations += [
            (module, node.value)
            for node in ast.walk(tree)
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
            if node not in docstrings and pattern.search(node.value)
            if not module.startswith(exempt_prefixes)
        ]
    assert violations == []


def test_network_extensions_are_exactly_the_four_upward_calls():
    expected = {
        "from_networkx": "neurosim.io.graph_import.from_networkx",
        "to_networkx": "neurosim.io.graph_export.to_networkx",
        "inspect": "neurosim.analysis.inspection.summary.inspect_network",
        "_repr_svg_": "neurosim.visualization.diagrams.pictures.render_notebook_svg",
    }
    assert expected == EXTENSIONS
    assert all(callable(pkgutil.resolve_name(name)) for name in EXTENSIONS.values())


def test_public_names_and_members_have_docstrings():
    undocumented = []
    for name in neurosim.__all__:
        value = getattr(neurosim, name)
        members = {name: value}
        if inspect.isclass(value):
            members |= {
                f"{name}.{attribute}": getattr(value, attribute)
                for base in value.__mro__
                if base.__module__.startswith("neurosim.")
                for attribute, member in vars(base).items()
                if not attribute.startswith("_") and isinstance(member, property | FunctionType)
            }
        undocumented += [key for key, member in members.items() if not inspect.getdoc(member)]
        if (value.__doc__ or "").startswith(f"{name}("):  # generated by a dataclass
            undocumented.append(name)
    assert undocumented == []


@pytest.mark.slow
def test_bundled_scenarios_without_heavy_libraries_pass():
    script = (
        "import sys\n"
        "heavy = 'numba scipy sklearn matplotlib pygraphviz click rich'.split()\n"
        "sys.modules.update(dict.fromkeys(heavy))\n"
        "import neurosim\n"
        "for name in 'xor', 'counter', 'learn-xor', 'blobs', 'adaline':\n"
        "    report = neurosim.load(name).run()\n"
        "    assert report.passed and str(report) and str(report.network.inspect())\n"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
