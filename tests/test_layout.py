"""Imports run one way: between the packages, and between the files and folders of each."""

import ast
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MUST_NOT_IMPORT = {
    "pipeline": {"models", "udfs", "jobs", "wakeline", "pyflink", "tensorflow", "keras"},
    "models": {"udfs", "jobs", "wakeline", "pyflink"},
    "udfs": {"jobs", "wakeline"},
    "jobs": {"wakeline"},
    "wakeline": {"udfs", "pyflink"},
}


@cache
def imports():
    """Each module's path with those that it imports, as tuples of names. Imports inside functions count too."""
    found = defaultdict(set)
    for path in (path for package in MUST_NOT_IMPORT for path in (ROOT / package).rglob("*.py")):
        own = found[path.relative_to(ROOT).with_suffix("").parts]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                own.update(tuple(alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = ROOT.joinpath(*(module := tuple(node.module.split("."))))
                for alias in node.names:
                    is_module = (base / alias.name).is_dir() or (base / f"{alias.name}.py").exists()
                    own.add((*module, alias.name) if is_module else (*module, "__init__") if base.is_dir() else module)
    return found


@pytest.mark.parametrize("package", MUST_NOT_IMPORT)
def test_a_package_imports_none_above_it(package):
    for module, imported in imports().items():
        assert module[0] != package or not {each[0] for each in imported} & MUST_NOT_IMPORT[package], module


def test_no_two_files_or_folders_import_each_other_however_indirectly():
    needs = defaultdict(set)
    for module, imported in imports().items():
        for other in imported - {module}:
            depth = next((at for at, pair in enumerate(zip(module, other, strict=False)) if pair[0] != pair[1]), None)
            if depth is not None:
                needs[module[: depth + 1]].add(other[: depth + 1])
    assert ("pipeline", "tracks") in needs["pipeline", "engine"]
    TopologicalSorter(needs).prepare()
