"""Text, files and SymPy objects into checked problems, and formulas back into text."""

from derive.parsing.entries import parse_condition, parse_expression, parse_number
from derive.parsing.loading import load, read_keys
from derive.parsing.names import canonical_name
from derive.parsing.printing import to_text
from derive.parsing.problem import Problem, read_problem
from derive.parsing.values import values_with, with_values

__all__ = [
    "Problem",
    "canonical_name",
    "load",
    "parse_condition",
    "parse_expression",
    "parse_number",
    "read_keys",
    "read_problem",
    "to_text",
    "values_with",
    "with_values",
]
