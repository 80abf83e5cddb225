"""What can be told from the form of an expression about how it treats NaN and the ends of its range."""

from derive.codegen.nodes import ONE, ZERO, Node, branches_of, select
from derive.codegen.operations import COMPARISONS

_CHOICES = "and or not select index step look_up least_index least_risk_action"
_SEARCHES = "series by_count lambda call per_setting passes root_of level_threshold randomised_power"
_HIDE_NAN = {*COMPARISONS, *_CHOICES.split(), *_SEARCHES.split(), "pow", "copysign", "times_log", "log_sum_exp"}
"""Operations that may give a number where an operand is NaN."""
_ZERO_AT = {("log", ONE), *((op, ZERO) for op in ("*", "neg", "square", "sqrt", "expm1", "log1p", "erf"))}
_ONE_AT = {(op, ZERO) for op in ("exp", "erfc", "gamma_q", "marcum_q")}
"""Operations that are 0, and 1, at this value of their last operand."""


def spreads_nan(node: Node, word: str) -> bool:
    """Whether the value is NaN wherever the argument of this name holds one."""
    if node.op == "with_ends" or (node.op == "pow" and node.args[1].op == "number"):
        return spreads_nan(node.args[0], word)
    if word not in node.names or node.op in _HIDE_NAN:
        return False
    return node.op == "name" or any(spreads_nan(arg, word) for arg in node.args)


def occurrences(node: Node, word: str) -> int:
    """How often a name enters the value; for a choice, the most in any branch.

    Where it is once, floating point gives the right limit at infinity. More may give infinity minus infinity.
    """
    if word not in node.names or node.op == "name":
        return int(word in node.names)
    if node.op == "select":
        return max(occurrences(value, word) for value in (*node.args[1::2], node.args[-1]))
    if node.op == "exp_polynomial":
        return len(node.args)
    if node.op == "by_count":
        return occurrences(node.args[0].args[0], node.args[0].value)
    return sum(occurrences(arg, word) for arg in node.args)


def needs_no_guard(value: Node, word: str) -> bool:
    """Whether the scalar form is right, or raises, for an argument that is NaN or infinite."""
    clamped = any(node.op in ("maximum", "minimum", "lowered", "ceiling") for node in value.walk())
    return spreads_nan(value, word) and occurrences(value, word) == 1 and not clamped


def called(*values: Node) -> set[str]:
    """The names of the module's own functions that the values use."""
    return {node.value for value in values for node in value.walk() if node.op in ("text", "call")}


def at_value(node: Node, point: Node, value: Node) -> Node:
    """The node with a value in place of a name, and with what is then plainly 0 or 1 worked out."""
    if node == point or not node.args:
        return value if node == point else node
    args = [at_value(arg, point, value) for arg in node.args]
    op, first, last = node.op, args[0], args[-1]
    if op in ("-", "/", "maximum", "minimum") and first == last:
        return {"-": ZERO, "/": ONE}.get(op, first)
    if (op in ("*", "/") and first == ZERO) or (op, last) in _ZERO_AT or (op, first, last) == ("minimum", ZERO, ONE):
        return ZERO
    if (op, last) in _ONE_AT or (op, first) == ("pow", ONE):
        return ONE
    return Node(op, *args, value=node.value)


def within_unit(node: Node) -> Node:
    """A probability, kept between 0 and 1 where rounding in a sum could take it out."""
    if node.op == "select":
        rows = ((holds, within_unit(value)) for holds, value in branches_of(node))
        return select(*rows, otherwise=within_unit(node.args[-1]))
    return Node("minimum", Node("maximum", node, ZERO), ONE) if node.names and _is_sum(node) else node


def _is_sum(node: Node) -> bool:
    if node.op in ("*", "/"):
        return any(map(_is_sum, node.args if node.op == "*" else node.args[:1]))
    return node.op in ("+", "-", "neg", "series", "exp_polynomial", "atan2", "atan_difference", "select")
