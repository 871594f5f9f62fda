"""Each analyte's usual units. A table, because mass to molar depends on the analyte."""

import csv
import math
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from mappers.decoding import printable
from mappers.quantity import Quantity
from mappers.terminology.codes import UNIT, value_set_rows

# The analyte of each concept that is measured and is not itself an analyte's name.
ANALYTES = {
    "body_height": "length",
    "body_weight": "weight",
    "fit_qualitative": "fit",  # laboratories put a level under either code
    "fit_quantitative": "fit",
    "radioiodine_drug": "activity",
    "tumour_size": "length",
}


class Unit(NamedTuple):
    analyte: str
    unit: str
    factor: float  # takes a value in this unit to the analyte's own


class Measure(NamedTuple):
    """A value in the analyte's own unit, or the reason why there is none."""

    value: float | None
    bound: str = ""  # "<" or ">" where the value is only a limit
    problem: str = ""


_TOO_LARGE = Measure(None, problem="its value is too large")


@lru_cache(maxsize=256)
def _spelling(unit: str) -> str:
    return "".join(unit.casefold().split()).replace("μ", "u")  # case-folding makes both mu signs this one


def shipped_units() -> list[Unit]:
    with (Path(__file__).parents[1] / "units.csv").open(encoding="utf-8", newline="") as file:
        common = [Unit(row["analyte"], row["unit"], float(row["factor"])) for row in csv.DictReader(file)]
    return common + [Unit(row[0], row[2], float(row[5])) for row in value_set_rows() if row[1] == UNIT]


class Units:
    def __init__(self, local_units: Iterable[Unit] = ()) -> None:
        shipped = shipped_units()
        self._factors = {(unit.analyte, _spelling(unit.unit)): unit.factor for unit in (*shipped, *local_units)}
        self.own = {unit.analyte: unit.unit for unit in reversed(shipped)}  # each analyte's first row
        self.analytes = frozenset(self.own)

    def analyte_for(self, name: str, unit: str) -> str:
        """The analyte of that name, or else one whose own unit this is."""
        alike = (analyte for (analyte, own), factor in self._factors.items() if (own, factor) == (_spelling(unit), 1))
        return name if name in self.analytes else next(alike, name)

    def factor(self, analyte: str, unit: str) -> float | None:
        """What takes a value in this unit to the analyte's own, if the unit is known."""
        return self._factors.get((analyte, _spelling(unit)))

    def convert(self, quantity: Quantity | None, analyte: str) -> Measure:
        if quantity is None or quantity.value is None:
            return Measure(None, problem="it has no value")
        for unit in (quantity.code, quantity.unit):
            if unit and (factor := self.factor(analyte, unit)):
                # Rounded, so that a value on a threshold stays on it in every unit.
                value = round(quantity.value * factor, 9)
                return Measure(value, quantity.bound) if math.isfinite(value) else _TOO_LARGE
        unit = quantity.unit or quantity.code
        return Measure(None, problem=f"its unit, {printable(unit[:30])}, is not known" if unit else "it has no unit")
