"""Dependencies run one way, as the tables of docs/architecture.md draw them."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]
IN_THE_CORE = ("_formats", "_geo")


def drawn(pattern):
    """What each row whose first cell matches may use. That can only be rows above it."""
    page, uses = (ROOT / "docs/architecture.md").read_text(), {}
    for name, cell in re.findall(rf"^\| `{pattern}` \|.*\|(.*)\|$", page, re.MULTILINE):
        named = set(uses) if "all above" in cell else set(re.findall(r"\w+", cell))
        assert named <= set(uses), name
        uses[name] = named
    return uses


def imports(path):
    """The parts of ddcore that a file imports when it runs."""
    package = ".".join(path.parent.relative_to(ROOT / "python").parts)
    statements = ast.parse(path.read_text()).body
    run = [each for each in statements if not is_for_type_checkers(each)]
    for node in (node for statement in run for node in ast.walk(statement)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            source = "." * getattr(node, "level", 0) + (getattr(node, "module", None) or "")
            prefix = f"{resolve_name(source, package)}." if source else ""
            for alias in node.names:
                yield from re.findall(r"^ddcore\.(\w+)", prefix + alias.name)


def is_for_type_checkers(statement):
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "TYPE_CHECKING"


def test_crates():
    found = {}
    for manifest in ROOT.glob("crates/*/Cargo.toml"):
        used = re.findall(r"^(?:ddcore-|(?=ddcore\W))(\w+)", manifest.read_text(), re.MULTILINE)
        found[manifest.parent.name.removeprefix("ddcore-")] = set(used) - {"host"}
    allowed = drawn(r"crates/(?:ddcore-)?(\w+)")
    assert found == {name: uses - {"host"} for name, uses in allowed.items()}


def test_python_packages():
    allowed, folder = drawn(r"ddcore\.(\w+)"), ROOT / "python/ddcore"
    assert {path.parent.name for path in folder.glob("*/__init__.py")} <= {*allowed, *IN_THE_CORE}
    # The top level's own two files are where users come in.
    for path in set(folder.rglob("*.py")) - set(folder.glob("__*__.py")):
        own = path.relative_to(folder).parts[0].removesuffix(".py")
        packages = set(imports(path)) & set(allowed)
        assert packages <= {own, *allowed.get(own, ())}, path
