"""The model's constants stand in params.py, and docs/methods.md and the code cite each other."""

import ast
import re
from pathlib import Path

from ambiscope.core.model import params

MODEL = Path(params.__file__).parent
SOURCES = [*MODEL.rglob("*.py"), *(MODEL.parent / "correction").glob("*.py")]
METHODS = (Path(__file__).parents[2] / "docs" / "methods.md").read_text()


def names_in(text):
    return re.findall(r"\b[A-Z][A-Z_]+\b", " ".join(re.findall(r"^([A-Z_, ]+) =", text, re.M)))


def test_there_are_at_most_sixty_statistical_constants_and_all_are_used():
    statistical, numerical = Path(params.__file__).read_text().split("# NUMERICAL SETTINGS")
    assert 40 < len(names_in(statistical)) <= 60
    code = "".join(path.read_text() for path in SOURCES if path.name != "params.py")
    assert [n for n in names_in(statistical + numerical) if not re.search(rf"\b{n}\b", code)] == []


def test_no_other_file_of_the_model_holds_a_fitted_number():
    """Small whole numbers and halves are algebra. Tiny and huge ones keep floats in range."""
    layout = {5, 10, 12, 16, 19, 20, 32, 64, 256, 1.4826}  # of arrays, bits and scales
    found = [
        (path.name, node.lineno, node.value)
        for path in MODEL.rglob("*.py")
        if path.name != "params.py"
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and type(node.value) in (int, float)
        if 1e-2 < node.value < 1e4 and node.value not in {0.5, 1, 2, 3, 4, *layout}
    ]
    assert found == []


def test_the_methods_name_real_constants_and_the_code_cites_real_equations():
    named = set(re.findall(r"\b[A-Z]{3,}(?:_[A-Z]+)+\b", METHODS))
    assert named
    assert [name for name in named if not hasattr(params, name)] == []
    numbered = [int(n) for n in re.findall(r"^    .* \((\d+)\)$", METHODS, re.M)]
    assert numbered == list(range(1, len(numbered) + 1))
    cited = set()
    for path in SOURCES:
        for first, last in re.findall(r"quations? (\d+)(?: (?:and|to) (\d+))?", path.read_text()):
            cited |= set(range(int(first), int(last or first) + 1))
    assert cited == set(numbered)
