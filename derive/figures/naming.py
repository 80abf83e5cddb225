"""The labels of classes, actions and criteria."""

from derive.figures.record import Math, Run
from derive.model.problem import ProblemRecord

CRITERIA = {
    "ml": "ML",
    "map": "MAP",
    "bayes": "Bayes",
    "minimax": "minimax",
    "neyman_pearson": "Neyman\N{EN DASH}Pearson",
}


def class_label(problem: ProblemRecord, number: int) -> Run:
    return problem.names[number] if problem.names else Math(f"<H{number}>")


def action_label(problem: ProblemRecord, number: int) -> Run:
    count = len(problem.hypotheses)
    if number < len(problem.actions):
        return problem.actions[number]
    if number < count:
        return class_label(problem, number)
    return "reject" if len(problem.costs) == count + 1 else f"action {number}"
