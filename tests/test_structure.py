"""The layers of the source, and the page that lists the interface."""

import ast
import inspect
import re
from pathlib import Path

import gibbsgraph as gg
from gibbsgraph.cli.main import main

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "gibbsgraph"
PAGE = (ROOT / "docs" / "interface.md").read_text("utf-8")
LAYERS = [  # from the bottom up
    *("errors", "limits", "newton", "atomic", "progress", "display", "compiled", "parallel"),
    *("graphs", "terms"),
    *("observables", "models", "io", "jobs", "mcmc", "equilibrium", "kinetics", "null_models", "fitting"),
    *("molecules", "design", "fibrils", "plots", "studies", "cli", "__main__"),
]


def iterate_imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, layer, *_ = f"{prefix}{alias.name}.".split(".")
                if package == "gibbsgraph" and layer in LAYERS:
                    yield layer


def test_imports_run_downwards():
    upwards = [
        f"{path.relative_to(PACKAGE)} imports {layer}"
        for path in PACKAGE.rglob("*.py")
        for layer in iterate_imported_layers(path)
        if LAYERS.index(layer) > LAYERS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
    ]
    assert upwards == []
    assert {path.stem for path in PACKAGE.glob("[!_.]*")} - {"py"} == set(LAYERS[:-1])


def test_the_interface_page_lists_every_public_name():
    assert set(re.findall(r"`gg\.(\w+)", PAGE)) == set(gg.__all__)


def test_the_interface_page_lists_every_command():
    commands = {*main.commands, *(f"reproduce {name}" for name in main.commands["reproduce"].commands)}
    assert set(re.findall(r"`gibbsgraph ([a-z ]+)`", PAGE)) == commands - {"reproduce"}


def test_the_members_on_the_interface_page_exist():
    rows = re.findall(r"^\| `([A-Z]\w+)` \| (`.*) \|$", PAGE, re.MULTILINE)
    assert len(rows) > 10
    for name, cell in rows:
        cls = getattr(gg, name)
        attributes = re.findall(r"\w+", inspect.getsource(cls))  # an instance attribute is not in dir()
        assert set(re.findall(r"`(\w+)", cell)) <= {*dir(cls), *attributes}, name


def test_public_functions_document_every_parameter():
    modules = gg, gg.models, gg.fibrils
    functions = [getattr(module, name) for module in modules for name in dir(module) if name[0] != "_"]
    undocumented = [
        f"{function.__name__}({parameter})"
        for function in filter(inspect.isfunction, functions)
        for parameter in inspect.signature(function).parameters
        if not re.search(rf"^ +(\w+, )*\**{parameter}(, \w+)*: ", function.__doc__ or "", re.MULTILINE)
    ]
    assert undocumented == []
