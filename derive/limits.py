"""The limits on input. Each is well above real use, and is checked before the work that it guards."""

from derive.errors import InputError

FILE_BYTES = 16_000_000
"""Of a problem file or a roster."""
DATA_BYTES = 1_000_000_000
"""Of a file to fit."""
COLUMNS = 1_000
HEADER_ROWS = 100
"""A table's header is one of this many rows at the top."""
TEXT_CHARACTERS = 20_000
"""Of a title, a statement or a label."""
NAME_CHARACTERS = 40
TOKENS = 50_000
"""Names, numbers and signs in one expression. A list of plain numbers counts as one."""
FORMULA_PARTS = 2_000
"""Terms, factors and operations in one formula."""
NESTING = 24
DIGITS = 2_000
"""Of an exact number, in its numerator or its denominator."""
MAGNITUDE = 300
"""A value or an argument of a distribution is 0, or between 10^-MAGNITUDE and 10^MAGNITUDE in size."""
EXPONENT = 10_000
TOWER = 5
"""Exponents that stand one in another."""
READING_SECONDS = 5
"""Of processor time for one short expression. A slow machine is given more."""
PARAMETERS = 100
UNKNOWNS = 30
"""Parameters to estimate, and samples in one model."""
CHOICES = 4_096
"""Values that one unknown may be said to take."""
ASSUMPTIONS = 40
CLASSES = 256
"""Also of actions, and of the components of a mixture."""
DIMENSION = 500
SYMBOLIC_DIMENSION = {4: 10, 12: 3}
"""The most parameters in a covariance of up to so many rows, unless it is diagonal or a multiple of numbers."""
TABLE_ENTRIES = 5_000
SEQUENCE_ENTRIES = 100_000
"""Of a known sequence, an observation, or the choices for one parameter in [vary]."""
GRID_CELLS = 100_000
SAMPLES = 10**12
STUDENTS = 5_000


def check(count: float, limit: int, what: str) -> None:
    """Refuse more than `limit` of `what`, which is a plural such as "classes"."""
    if count > limit:
        raise InputError(f"too many {what}: the limit is {limit:,}")
