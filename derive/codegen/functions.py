"""What a module holds, before any target prints it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from derive.codegen.arguments import Argument, Length
from derive.codegen.inspection import called
from derive.codegen.linker import Linker
from derive.codegen.nodes import TRUE, Node, select
from derive.codegen.signature import Parameters


@dataclass(frozen=True)
class Branch:
    """A function's value in one case of the parameters."""

    value: Node
    when: Node = TRUE
    valid: Node = TRUE
    """A further condition on the data."""


@dataclass(frozen=True)
class Function:
    """A public function that is a tree of operations."""

    title: str
    described: Sequence[str]
    arguments: Sequence[Argument]
    validity: Sequence[Node]
    """Where each argument is valid."""
    parameters: Parameters
    branches: Sequence[Branch]
    lengths: Sequence[Length]
    dtype: str
    tail: tuple[int, ...]
    """The shape of one result. Its entries are then the arguments of a "tuple" node."""

    @cached_property
    def data(self) -> list[str]:
        return [argument.name for argument in self.arguments]

    @cached_property
    def names(self) -> list[str]:
        return [*self.data, *self.parameters.names]

    @cached_property
    def axes(self) -> tuple[int, ...]:
        """For each of `names`, how many of its last axes do not broadcast."""
        return (*(argument.axes for argument in self.arguments), *self.parameters.axes)

    def in_cases(self, nodes: Sequence[Node]) -> Node:
        """One node that chooses among these, of which there is one for each branch."""
        cases = zip((branch.when for branch in self.branches[:-1]), nodes, strict=False)
        return select(*cases, otherwise=nodes[-1]) if len(set(nodes)) > 1 else nodes[0]

    @cached_property
    def unused(self) -> frozenset[str]:
        """The parameters that a caller may leave out. A number of samples is then read from the arrays."""
        nodes = [*self.validity, *(size.count for size in self.lengths if size.count.op != "name")]
        nodes += [node for branch in self.branches for node in (branch.value, branch.valid)]
        nodes += [branch.when for branch in self.branches[:-1]]
        return frozenset(self.parameters.names).difference(*(node.names for node in nodes))


@dataclass(frozen=True)
class Handwritten:
    """A public function whose body is NumPy source."""

    title: str
    described: Sequence[str]
    arguments: Sequence[str]
    parameters: Parameters
    body: str
    returns: str
    unused: frozenset[str]
    complex: bool
    """Whether x may be."""


@dataclass
class Module:
    description: list[str]
    parameters: Parameters
    linker: Linker
    functions: list[Function | Handwritten] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    """Hand-written definitions."""


def without_idle_keywords(functions: Sequence[Function | Handwritten]) -> list[Function | Handwritten]:
    """The functions, where one that calls another passes on only the parameters which that one uses."""
    given = {function.title: function for function in functions}

    @cache
    def trimmed(title: str) -> Function | Handwritten:
        function = given[title]
        if isinstance(function, Handwritten) or not called(*(one.value for one in function.branches)) & given.keys():
            return function
        return replace(function, branches=[replace(one, value=rebuilt(one.value)) for one in function.branches])

    def rebuilt(node: Node) -> Node:
        args = [rebuilt(arg) for arg in node.args]
        callee = node.args[0].value if node.op == "bind" else node.value if node.op == "call" else None
        if callee in given:
            args = [arg for arg in args if arg.op != "keyword" or arg.args[0].value not in trimmed(callee).unused]
        return Node(node.op, *args, value=node.value)

    return [trimmed(title) for title in given]
