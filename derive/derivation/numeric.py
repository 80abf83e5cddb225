"""The test where nothing simpler than L is known: its law is left to the generated module."""

from derive.derivation.work import Work
from derive.model.derivation import RatioTest


def numeric_test(work: Work) -> RatioTest:
    work.note("threshold", "ratio_is_statistic", reason="none")
    work.note("errors", "numeric_errors")
    work.note("roc", "numeric_roc")
    work.note("roc", "numeric_auc")
    return RatioTest((), work.own.t, threshold=work.own.gamma)
