"""One tumour's findings from all its reports: the biopsy, the resection, a re-excision, the nodes and addenda."""

from mappers import covariates
from mappers.breast_recurrence.primary import Primary
from mappers.clinical.breast.diagnoses import may_be_same, sides
from mappers.clinical.breast.specimens import is_resection, shows_cancer
from mappers.clinical.sides import BOTH
from mappers.clinical.staging import Category
from mappers.covariates import UNKNOWN, Covariate
from mappers.fact import Fact, Found


def of_the_tumour(cancer: Primary) -> Found:
    """The first year's specimens from its side. With cancer in both breasts, that is the side with the worse one."""
    first_year = cancer.specimens.where(cancer.in_first_year)
    affected = {side for each in first_year.where(shows_cancer) for side in sides(each)} or cancer.sides
    if len(affected) != 2:
        return first_year.where(lambda each: may_be_same(sides(each), frozenset(affected)))
    by_side = [Found([each for each in first_year if sides(each) == {side}], True) for side in sorted(BOTH)]
    return max(by_side, key=_gravity) or first_year.where(lambda each: not sides(each))


def in_other_breast(cancer: Primary, own: Found) -> Fact | None:
    others = (each for each in cancer.specimens if each not in own and cancer.in_first_year(each))
    return next((each for each in others if each.states("invasive")), None)


def largest(specimens: Found, name: str) -> Covariate:
    """The greatest that any report states, so a re-excision's remnant is not the size, and a yes outranks a no."""
    stating = [each for each in reversed(specimens) if each.finding(name)]
    return covariates.from_report(max(stating, key=lambda each: each.number(name) or 0, default=None), name)


def grade(specimens: Found) -> Covariate:
    """The resection's, since a biopsy samples only a part."""
    return largest(specimens.where(lambda each: is_resection(each) and each.finding("grade")) or specimens, "grade")


def category(specimens: Found, name: str) -> Category | None:
    """The highest T or N that is stated."""
    stated = (finding for each in specimens if (finding := each.finding(name)) and finding.stated not in ("tis", "t0"))
    highest = max(stated, key=lambda finding: str(finding.stated), default=None)
    return Category(str(highest.stated)[1:], "pathological", highest) if highest else None


def positive_nodes(specimens: Found) -> Covariate:
    """Summed over operations, as when a dissection follows a sentinel biopsy. A count that is repeated counts once."""
    counts = {(each.states("positive_nodes"), each.states("nodes_examined")): each for each in reversed(specimens)}
    by_day: dict[object, Fact] = {}
    for each in sorted(counts.values(), key=lambda each: each.number("positive_nodes") or 0):
        if finding := each.finding("positive_nodes"):
            by_day[each.best_date] = finding
    if not by_day:
        return UNKNOWN
    findings = list(by_day.values())[::-1]
    total = sum(int(finding.stated or 0) for finding in findings)
    return covariates.known(total, *findings, note=f"summed over {len(findings)} operations" * (len(findings) > 1))


def _gravity(specimens: Found) -> list[float]:
    names = ("invasive", "positive_nodes", "tumor_size_cm", "grade")
    return [max((each.number(name) or 0 for each in specimens), default=0) for name in names]
