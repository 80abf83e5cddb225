"""Separate readings."""

from derive.analysis.readings import scored

__all__ = ["scored"]
