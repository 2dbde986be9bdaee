"""A step's cause, in the words that a finding has for it."""

from nightbench.model.finding import Explanation, Finding, Kind
from nightbench.model.step import StepCause
from nightbench.report import wording


def cause_of(explanation: Explanation, kind: Kind = "regression") -> StepCause:
    known = {name: getattr(explanation, name) for name in Explanation.model_fields}
    text = wording.cause(Finding(id="", kind=kind, state="confirmed", opened="", shifts=(), **known))
    for culprit in explanation.culprits[:1]:
        keys = [*(each.id for each in culprit.commits), *(f"{culprit.package}=={each}" for each in culprit.releases)]
        if len(keys) == 1 and not culprit.edits:
            return StepCause(text=text, revision=keys[0], link=culprit.link)
    return StepCause(text=text)
