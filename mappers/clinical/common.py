"""The covariates that every model shares, and the inputs that an EHR states in our own codes."""

from typing import Literal

from mappers import covariates
from mappers.chart import Chart
from mappers.covariates import Covariate, Covariates
from mappers.dates import add_years
from mappers.fact import Fact
from mappers.terminology.codes import NAMED_TYPES
from mappers.terminology.units import Measure
from models.inputs import Input

Region = Literal["us", "england"]

AGE = Input(
    "age",
    "Age",
    "number",
    "years",
    (0, 125),
    fhir="Patient.birthDate",
    question="the date of birth",
    since="Date of birth",
)
FINDINGS = (
    Input("deceased", "Has died", "boolean", fhir="Patient.deceased"),
    Input("palliative_care", "In hospice or palliative care", "boolean", fhir="Recorded in the last year"),
    Input("hospice", "In hospice or end-of-life care", "boolean", fhir="Recorded in the last year"),
)


def derive(chart: Chart) -> Covariates:
    """Death and palliative care. Missing a hospice record only leaves a card showing, so these reads are optional."""
    chart = chart.optional()
    if chart.person.has_died(chart.as_of):
        return {"deceased": Covariate(True, when=chart.person.death, sources=(chart.person.reference,))}
    care = "hospice_or_palliative", "hospice"
    if chart.is_silent_on(NAMED_TYPES, (*care, "hospice_question")):
        return {}
    year_ago = add_years(chart.as_of, -1)
    answers = chart.observations(*care, "hospice_question")
    stated = answers.where(lambda f: f.says or (f.affirms and f.is_a(*care)))
    found = chart.conditions(*care) | chart.procedures(*care) | chart.orders(*care) | chart.visits(*care) | stated

    def is_current(fact: Fact) -> bool:
        """Such a code is seldom closed, so it lapses a year after its last entry."""
        if fact.status == "on-hold" or (fact.kind == "Condition" and not fact.is_active(chart.as_of)):
            return False
        last = fact.ended or (fact.noted(chart.as_of) if fact.kind == "Condition" else fact.best_date)
        return last.last > year_ago if last else fact.kind == "Condition"

    current = found.where(is_current)
    if current and (left := answers.where(lambda answer: answer.says is False).last_date):
        current = current.where(lambda fact: (noted := fact.noted(chart.as_of)) and noted.follows(left))
    hospice = current.of("hospice", "hospice_question").where(lambda fact: fact.kind != "ServiceRequest")
    return {
        name: covariates.recorded(facts)
        for name, facts in (("palliative_care", current), ("hospice", hospice))
        if facts
    }


def stated_input(chart: Chart, fact: Fact, declared: Input) -> Covariate:
    """From an Observation coded `<model id>.<input name>`."""
    if declared.kind == "boolean":
        return (
            covariates.unknown("it is neither yes nor no", fact)
            if fact.says is None
            else covariates.known(fact.says, fact)
        )
    if declared.kind == "category":
        spellings = [each.lower() for each in fact.value.spellings] if fact.value else [""]
        return covariates.known(
            next((level for level in declared.levels if level.lower() in spellings), spellings[0]), fact
        )
    return covariates.from_measure(_in_declared_unit(chart, fact, declared), fact)


def _in_declared_unit(chart: Chart, fact: Fact, declared: Input) -> Measure:
    quantity = fact.quantity
    if not declared.unit and quantity and quantity.value is not None:
        return Measure(quantity.value, quantity.bound)
    return fact.measure(chart.vocabulary.units.analyte_for(declared.name, declared.unit))


def dated(name: str, label: str, fhir: str = "Condition") -> Input:
    """Declares a yes or no that takes its date from the chart."""
    return Input(name, label, "boolean", fhir=fhir)


def event(name: str, label: str, fhir: str) -> Input:
    """Declares something that happened on a day, which a form asks for."""
    return Input(name, label, "boolean", fhir=fhir, event=True)
