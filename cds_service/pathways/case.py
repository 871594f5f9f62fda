"""All that a pathway may base its verdict on, and the questions about dates that every pathway asks of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from operator import attrgetter
from typing import Annotated, Any, Generic, Self, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import replace

from mappers.clinical.common import Region
from mappers.covariates import UNKNOWN, Covariate, Covariates, Point
from mappers.dates import Span, add_months
from models.inputs import Input
from models.model import Numbers, Parameters, Standing

Options = TypeVar("Options")
RegionOption = Annotated[Region, Meta(description="Whose guidelines to follow. It is the site's `region`")]
_DAY = attrgetter("on")


@dataclass(frozen=True)
class Setup(Generic[Numbers, Options]):
    """How a site runs one pathway."""

    parameters: Parameters[Numbers]
    options: Options
    for_table: bool = False  # derive every candidate that `fit` can use, and not only what is served


class Case(Struct, Generic[Numbers, Options], frozen=True):
    """One patient's covariates on one day. Make it with `Pathway.case`."""

    covariates: Covariates
    as_of: date
    setup: Setup[Numbers, Options]
    declared: Mapping[str, Input]
    has_chart: bool = True  # false in a calculator, which cannot say that something was "not found"

    def __getitem__(self, name: str) -> Covariate:
        """Raises KeyError for a misspelt name, which would otherwise pass for an unknown."""
        if name not in self.declared:
            raise KeyError(f"no covariate is named {name}")
        return self.covariates.get(name, UNKNOWN)

    def but(self, changed: Covariates) -> Self:
        """The same case with these covariates."""
        return replace(self, covariates=self.covariates | changed) if changed else self

    @property
    def numbers(self) -> Numbers:
        return self.setup.parameters.numbers

    @property
    def options(self) -> Options:
        return self.setup.options

    @property
    def standing(self) -> Standing:
        return self.setup.parameters.standing

    def yes(self, *names: str) -> bool:
        """Whether any of these is known to be so. Unknown is not "no": test for that with `no`."""
        found = False
        for name in names:  # to the end, so that every name is checked
            found |= (self.covariates.get(name) or self[name]).value is True
        return found

    def no(self, name: str) -> bool:
        return self[name].value is False

    def in_doubt(self, name: str) -> bool:
        """Whether the chart raises the question, and does not settle it."""
        return self[name].value is None and bool(self[name].sources)

    def points(self, name: str) -> list[Point]:
        """A series, oldest first."""
        value = self[name].value
        return sorted(value, key=_DAY) if isinstance(value, tuple) else []

    def number(self, name: str) -> float | None:
        value = self[name].value
        return value if isinstance(value, int | float) else None

    def bounds(self, name: str) -> tuple[float, float]:
        """The least and the most that a number can be: infinite where nothing is known."""
        covariate = self[name]
        if isinstance(covariate.value, int | float):
            return covariate.value, covariate.value
        low, high = covariate.low, covariate.high
        return float("-inf") if low is None else low, float("inf") if high is None else high

    def day_of(self, name: str, undated: date | None = None) -> date:
        """The last day on which a finding can have begun. With no date it is taken as new, or as of `undated`."""
        when = self[name].when
        return min(when.last, self.as_of) if when else undated or self.as_of

    def on(self, name: str) -> str:
        """Completes a phrase with the date in brackets, if there is one."""
        when = self[name].when
        return f" ({when})" if when else ""

    def since(self, day: date, *names: str) -> bool:
        """Was it acted on since? True if any of these certainly dates from this day or later."""
        return any(when.first >= day for when in self._dates(names))

    def is_recent(self, *names: str, years: int = 0, months: int = 0) -> bool:
        """Is it recent enough? It falls due on its anniversary, and a partial date counts from its last day."""
        return any(add_months(when.last, 12 * years + months) > self.as_of for when in self._dates(names))

    def _dates(self, names: tuple[str, ...]) -> list[Span]:
        """Of those that are known to be so."""
        return [found.when for name in names if (found := self[name]).value is True and found.when]

    def is_open(
        self, finding: str, *closed_by: str, lead: timedelta = timedelta(), undated: date | None = None
    ) -> bool:
        """Is this finding still open? Only one of `closed_by`, done since it was found, closes it. Time does not.

        `lead` allows for a step that came shortly before the finding was typed in. `undated` is as for `day_of`.
        """
        return self.yes(finding) and not self.since(self.day_of(finding, undated) - lead, *closed_by)


AnySetup = Setup[Any, Any]
AnyCase = Case[Any, Any]
