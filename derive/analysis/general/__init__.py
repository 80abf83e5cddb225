"""Problems in general form. Their formulas hold for any size, and their numbers come from the problem at one size."""

from derive.analysis import Route
from derive.analysis.general.classes import class_routes
from derive.analysis.general.dimension import MatrixAnalysis
from derive.model.problem import ProblemRecord


def general_routes(problem: ProblemRecord) -> list[Route]:
    return class_routes(problem) if problem.classes else [MatrixAnalysis]
