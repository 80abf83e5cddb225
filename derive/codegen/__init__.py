"""Formulas as standalone NumPy and SciPy modules."""

from derive.codegen.arguments import Argument
from derive.codegen.layout import render
from derive.codegen.loading import load_module
from derive.codegen.markers import Call, LeastIndex
from derive.codegen.pair import module_source
from derive.codegen.writer import ModuleSource, ModuleWriter

__all__ = [
    "Argument",
    "Call",
    "LeastIndex",
    "ModuleSource",
    "ModuleWriter",
    "load_module",
    "module_source",
    "render",
]
