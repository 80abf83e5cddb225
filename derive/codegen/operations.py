"""How each operation is spelt for arrays and for Python floats. A new function needs one line here."""

from typing import NamedTuple


class Spelling(NamedTuple):
    """A function's name. One such as `gamma:gamma_q` is a helper in that module of `derive.numerics`."""

    array: str
    scalar: str | None = None
    """None where there is no scalar path."""

    @property
    def ufunc(self) -> bool:
        """Whether it takes `out`."""
        return self.array.startswith(("np.", "special."))


def _helpers(module: str, both: str = "", arrays: str = "") -> dict[str, Spelling]:
    scalars = both.split()
    return {
        name: Spelling(f"{module}:{name}", f"{module}:{name}" if name in scalars else None)
        for name in scalars + arrays.split()
    }


_ELEMENTARY = "exp expm1 log log1p sqrt sin cos tan sinh cosh tanh copysign"
_INVERSES = "asin acos atan atan2 asinh acosh atanh"
_COMPILED = "ndtri erfinv erfcinv betainc betaincc betaincinv betainccinv iv log_ndtr psi zeta"
_INCOMPLETE_GAMMA = {
    "gamma_p": "gammainc",
    "gamma_q": "gammaincc",
    "gamma_p_inverse": "gammaincinv",
    "gamma_q_inverse": "gammainccinv",
}

SPELLINGS: dict[str, Spelling] = {
    **{name: Spelling(f"np.{name}", f"math.{name}") for name in _ELEMENTARY.split()},
    **{name: Spelling(f"np.arc{name[1:]}", f"math.{name}") for name in _INVERSES.split()},
    **{name: Spelling(f"special.{name}", f"cython_special.{name}") for name in _COMPILED.split()},
    "abs": Spelling("np.abs", "abs"),
    "pow": Spelling("np.power", "math.pow"),
    "sign": Spelling("np.sign"),
    "rint": Spelling("np.rint", "round"),
    "mod": Spelling("np.mod"),
    "maximum": Spelling("np.maximum", "max"),
    "minimum": Spelling("np.minimum", "min"),
    "erf": Spelling("special.erf", "math.erf"),
    "erfc": Spelling("special.erfc", "math.erfc"),
    "gamma": Spelling("special.gamma", "math.gamma"),
    "gammaln": Spelling("special.gammaln", "math.lgamma"),
    "ndtr": Spelling("special.ndtr"),
    "square": Spelling("np.square"),
    "expi": Spelling("special.expi"),
    "lambertw": Spelling("logarithms:lambert_w"),
    **_helpers("gamma", "gamma_p gamma_q gamma_p_inverse gamma_q_inverse"),
    **_helpers("marcum", "marcum_q marcum_p marcum_q_inverse marcum_p_inverse"),
    **_helpers("fluctuating", "fluctuating_q fluctuating_p"),
    **_helpers("t_and_f", "student_q student_q_inverse noncentral_student_q noncentral_student_q_inverse"),
    **_helpers("t_and_f", "fisher_q fisher_p fisher_q_inverse fisher_p_inverse kummer log_kummer chi_mgf log_chi_mgf"),
    **_helpers("t_and_f", " ".join(f"noncentral_fisher_{tail}{kind}" for tail in "pq" for kind in ("", "_inverse"))),
    **_helpers("logarithms", "log_cosh acosh_of_exp log_add_exp log_sub_exp log_bessel_i0 log_bessel_i"),
    **_helpers("logarithms", arrays="log_sum_exp log_gamma_ratio log_binomial times_log"),
    **_helpers("differences", "exp_difference normal_between exp_polynomial", "tail_difference atan_difference"),
    **_helpers("reductions", "power", "dot combination total total_power extreme column series"),
    **_helpers("actions", arrays="least_index least_risk_action"),
    **_helpers("ties", "lowered tied snapped ceiling", "is_whole by_count look_up step is_among"),
    **_helpers("guards", arrays="within inside where every with_ends set_ends"),
    **_helpers(
        "inversion", arrays="Range bind root_of passes level_threshold randomised_power area_under area_of_counts"
    ),
    **_helpers("powers", arrays="power_into"),
    **_helpers("settings", arrays="per_setting"),
}

PLAIN = {
    **{name: f"special.{ufunc}" for name, ufunc in _INCOMPLETE_GAMMA.items()},
    **{name: f"special.{name}" for name in ("i0e", "xlogy", "xlog1py")},
    **{name: f"labels:{name}" for name in ("as_precise_as", "over_samples", "inner")},
    "where": "labels:choose",
    "column": "labels:each_sample",
    "index": "labels:component",
    "lowered": "ties:least_ties",
    "ceiling": "ties:ceilings",
    "tied": "ties:tied",
    "log_add_exp": "np.logaddexp",
    "isnan": "np.isnan",
}
"""Where the plain target spells a function in another way than the default. Any other helper is called under labels."""

VECTORISED = {
    **{name: f"vectorised:{name}" for name in ("exp", "expm1", "log", "log1p", "ndtr", "ndtri", "erfc")},
    **{name: f"np.{name}" for name in ("sqrt", "rint", "copysign", "isnan", "sign")},
    "where": "jit:pick",
    "pow": "vectorised:raised",
    "times_log": "vectorised:scaled_log",
    "log_add_exp": "vectorised:logaddexp",
    "log_sub_exp": "vectorised:logsubexp",
    "maximum": "vectorised:greater",
    "minimum": "vectorised:lesser",
    "with_ends": "vectorised:at_ends",
    "tied": "vectorised:ties_with",
    "lowered": "vectorised:least_tie_with",
    "ceiling": "vectorised:ceiling_of",
}
"""The functions of the numba target's loops."""
COMPILED = {
    **{name: SPELLINGS[name].array for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", *_INVERSES.split())},
    **{name: f"compiled:{ufunc}" for name, ufunc in _INCOMPLETE_GAMMA.items()},
    "erf": "math.erf",
    "gamma": "math.gamma",
    "gammaln": "math.lgamma",
    "log_bessel_i0": "compiled:log_i0",
    "complex_exp": "np.exp",
}
FROM_SCIPY = {
    **dict.fromkeys(("erfinv", "erfcinv", "log_ndtr", "psi", "expi"), 1),
    **dict.fromkeys(("betainc", "betaincc", "betaincinv", "betainccinv"), 3),
    "iv": 2,
}
"""With `COMPILED`, those that only its kernels call, since NumPy is as quick on arrays; by their number of operands."""

UFUNCS = {
    "+": "np.add",
    "-": "np.subtract",
    "*": "np.multiply",
    "/": "np.divide",
    "neg": "np.negative",
    "<": "np.less",
    "<=": "np.less_equal",
    ">": "np.greater",
    ">=": "np.greater_equal",
}
"""The function behind each operator, for writing to `out`."""

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")

MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}

NOUNS = {
    "+": "total",
    "-": "gap",
    "*": "product",
    "/": "ratio",
    "neg": "opposite",
    "abs": "size",
    "pow": "power",
    "sqrt": "root",
    "exp": "exponential",
    "log": "logarithm",
    "log1p": "logarithm",
    "ndtr": "tail",
    "ndtri": "quantile",
    "maximum": "floored",
    "minimum": "capped",
    "ceiling": "count",
    "rint": "nearest",
    "lowered": "least_tie",
    "snapped": "level",
    "dot": "projection",
    "total": "total",
    "index": "component",
    "square": "square",
    "reduce": "total",
    "series": "total",
    "over_samples": "total",
    "select": "choice",
}
"""What to call a shared subexpression that the derivation does not name."""
