"""A class that is defined in a notebook's cell, written out as a module for the system's process to import.

The module holds the class and whatever of the notebook it names, and no more. Its hash is the system's
identity, so an edit to any of that is seen, and one to another cell is not.
"""

import ast
import inspect
import linecache
import os
import pickle
import symtable
import sys
from abc import ABCMeta
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from crossjudge.bench.files.scratch import scratch_file
from crossjudge.manifests.errors import BadInputError

_MAIN = "__main__"
_IN_A_FILE = "Define it at the top level of a cell or of a .py file."


def module_of(memory: type) -> Path:
    module = _Module(vars(sys.modules[_MAIN]), memory.__name__)
    module.bind(memory.__name__, memory)
    return scratch_file("notebook.py", ["\n\n\n".join([*sorted(module.paths), *module.statements]), "\n"])


class _Module:
    def __init__(self, namespace: dict[str, Any], system: str) -> None:
        self._namespace, self._system = namespace, system
        self._bound: set[str] = set()
        self.paths: set[str] = set()
        self.statements: list[str] = []

    def bind(self, name: str, value: Any) -> None:
        """Adds the statements that give the name its value, after those that they need."""
        if name in self._bound:
            return
        self._bound.add(name)
        is_defined = inspect.isclass(value) or inspect.isfunction(_unwrapped(value))
        if isinstance(value, ModuleType):
            self._import(value.__name__, f"import {value.__name__} as {name}")
        elif is_defined and value.__module__ == _MAIN:
            self._define(name, value)
        elif _is_importable(value):
            self._import(value.__module__, f"from {value.__module__} import {value.__name__} as {name}")
        else:
            self.statements.append(f"{name} = {self._expression(name, value)}")

    def _define(self, name: str, value: Any) -> None:
        if name != value.__name__:
            self.bind(value.__name__, value)
            self.statements.append(f"{name} = {value.__name__}")
            return
        if (node := _definition(value, self._namespace)) is None:
            raise BadInputError(self._system, f"the code of `{name}` cannot be found", _IN_A_FILE)
        source = ast.unparse(node)
        for used in sorted(_globals_in(symtable.symtable(source, name, "exec")) & self._namespace.keys()):
            self.bind(used, self._namespace[used])
        for chain in sorted(
            {ast.unparse(each) for each in ast.walk(node) if isinstance(each, ast.Attribute)}
        ):
            # As `import xml.etree.ElementTree` binds only `xml`.
            if (
                getattr(sys.modules.get(chain), "__name__", None) == chain
                and chain.split(".")[0] in self._bound
            ):
                self.statements.append(f"import {chain}")
        self.statements += [source, *self._later_changes(value, node)]

    def _later_changes(self, value: Any, node: ast.stmt) -> Iterator[str]:
        """Yields an assignment for each plain attribute of a class, as a later cell may have changed it."""
        if type(value) not in (type, ABCMeta):
            return
        defined = {getattr(each, "name", None) for each in ast.walk(node)}
        for name, attribute in vars(value).items():
            if isinstance(attribute, FunctionType) and attribute.__globals__ is self._namespace:
                is_generated = not linecache.getlines(attribute.__code__.co_filename)
                if not (is_generated or (name in defined and "." in attribute.__qualname__)):
                    cause = f"`{value.__name__}.{name}` was set outside the class"
                    raise BadInputError(self._system, cause, "Define it in the class's own cell.")
            elif not name.startswith("_") and (literal := _literal(attribute)):
                yield f"{value.__name__}.{name} = {literal}"

    def _import(self, module: str, statement: str) -> None:
        """A module that the notebook found through a folder that it added to `sys.path` needs that too."""
        self.statements.append(statement)
        if file := getattr(sys.modules.get(module.partition(".")[0]), "__file__", None):
            root = Path(file).resolve().parents[Path(file).stem == "__init__"]
            is_usual = any(
                root.is_relative_to(Path(each).resolve()) for each in (sys.prefix, sys.base_prefix)
            )
            if not (
                is_usual
                or root == Path.cwd()
                or root.name.endswith("-packages")
                or module.startswith("crossjudge")
            ):
                self.paths.add(f'__import__("sys").path.append({os.path.relpath(root)!r})')

    def _expression(self, name: str, value: Any) -> str:
        if literal := _literal(value):
            return literal
        # Pickling calls code of the value's own, which can raise anything.
        with suppress(Exception):
            if _MAIN.encode() not in (pickled := pickle.dumps(value, protocol=4)):
                return f'__import__("pickle").loads({pickled!r})'
        cause = f"it uses `{name}`, a {type(value).__name__} that cannot be sent to the system's own process"
        raise BadInputError(
            self._system, cause, "Make it in the class's `__init__`, or pass it as an option."
        )


def _unwrapped(value: Any) -> Any:
    return inspect.unwrap(value) if callable(value) else value


def _is_importable(value: Any) -> bool:
    module, name = getattr(value, "__module__", None), getattr(value, "__name__", None)
    is_named = isinstance(module, str) and isinstance(name, str) and module != _MAIN
    return is_named and getattr(sys.modules.get(str(module)), str(name), None) is value


def _literal(value: Any) -> str | None:
    """Returns code that gives an equal value, and is the same in every process: a set's order is not."""
    if type(value) in (str, bytes, int, bool, type(None)):
        return repr(value)
    if type(value) is float:
        return f"float({repr(value)!r})"
    if type(value) not in (list, tuple, set, frozenset, dict):
        return None
    items = [_literal(item) for item in (value.items() if type(value) is dict else value)]
    if None in items:
        return None
    written = [*map(str, items)]
    in_order = sorted(written) if isinstance(value, set | frozenset) else written
    return f"{type(value).__name__}([{', '.join(in_order)}])"


def _definition(value: Any, namespace: dict[str, Any]) -> ast.stmt | None:
    """Looks in the cell that its functions were compiled from, or with none in the latest that defines it."""
    functions = map(_unwrapped, vars(value).values() if inspect.isclass(value) else [value])
    files = (
        each.__code__.co_filename
        for each in functions
        if inspect.isfunction(each) and each.__globals__ is namespace
    )
    cells = [*filter(None, ("".join(linecache.getlines(file)) for file in files))]
    # IPython keeps the code of every cell under this name.
    for cell in cells or reversed(namespace.get("_ih", ())):
        with suppress(SyntaxError):
            for node in reversed(ast.parse(cell).body):
                if getattr(node, "name", None) == value.__qualname__:
                    return node
    return None


def _globals_in(table: symtable.SymbolTable) -> set[str]:
    own = {each.get_name() for each in table.get_symbols() if each.is_global() and each.is_referenced()}
    return own.union(*map(_globals_in, table.get_children()))
