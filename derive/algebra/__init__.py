"""Algebra under assumptions, by rules that always finish quickly. It knows nothing of hypotheses."""

from derive.algebra.facts import Facts
from derive.algebra.failure import NoClosedForm, OpenSign
from derive.algebra.forms import coefficients, collected, compact, factored, line_in, terms_in, vanishes
from derive.algebra.integrating import antiderivative, integral
from derive.algebra.inverting import invert
from derive.algebra.limits import limit_at
from derive.algebra.patience import bounded, timed
from derive.algebra.presenting import branches, gather_logs, neat
from derive.algebra.splitting import smooth_pieces
from derive.algebra.stalls import prevent_stalls
from derive.algebra.summing import series_sum
from derive.algebra.tidying import exp_of, log_of

__all__ = [
    "Facts",
    "NoClosedForm",
    "OpenSign",
    "antiderivative",
    "bounded",
    "branches",
    "coefficients",
    "collected",
    "compact",
    "exp_of",
    "factored",
    "gather_logs",
    "integral",
    "invert",
    "limit_at",
    "line_in",
    "log_of",
    "neat",
    "series_sum",
    "smooth_pieces",
    "terms_in",
    "timed",
    "vanishes",
]

prevent_stalls()
