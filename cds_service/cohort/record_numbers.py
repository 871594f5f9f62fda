"""Finds the patients of resources whose subject is a record number, and not an id.

The scan files such a resource under a stand-in for its patient's id, and notes every Patient's numbers. The join then
treats each stand-in as an id that was merged with the patient's.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import msgspec

from mappers import fhir
from mappers.reading.person import Person
from mappers.reading.resources import identifier_in

Number = tuple[str, str]  # a system, which may be empty, and a value
Numbered = list[tuple[str, list[Number]]]  # each Patient's id and numbers

_MARK = "?"  # which no id in a reference has
_decode_number = msgspec.json.Decoder(Number).decode


def stand_in_for(subject: fhir.Reference) -> str | None:
    kind = (subject.reference or subject.type or "Patient").partition("?")[0]
    named = identifier_in(subject) if kind.endswith("Patient") else None  # a device's number may equal a patient's
    return _MARK + msgspec.json.encode((named.system or "", named.value)).decode() if named else None


def is_stand_in(id: str) -> bool:
    return id.startswith(_MARK)


def numbers_of(person: Person) -> list[Number]:
    """A number with no system may also be an id, so that is listed under a system that no subject has."""
    return [(_MARK, person.id), *((each.system or "", each.value) for each in person.identifiers if each.value)]


class Holders(NamedTuple):
    """The patients who have a stand-in's number."""

    certain: set[str]  # under the same system
    possible: set[str]  # where either gives no system, so that it may be an absent patient's number from elsewhere

    @property
    def owner(self) -> str | None:
        return min(self.certain) if len(self.certain) == 1 else None

    @property
    def candidates(self) -> set[str]:
        return self.certain or self.possible


def holders(stand_ins: Collection[str], scans: Iterable[Numbered], merged: Mapping[str, str]) -> dict[str, Holders]:
    found = {stand_in: Holders(set(), set()) for stand_in in stand_ins}
    by_value: dict[str, list[tuple[str, str]]] = {}
    for stand_in in stand_ins:
        system, value = _decode_number(stand_in.removeprefix(_MARK))
        by_value.setdefault(value, []).append((system, stand_in))
    for numbered in scans if stand_ins else ():
        for id, numbers in numbered:
            for own_system, value in numbers:
                for system, stand_in in by_value.get(value, ()):
                    if not (system and own_system):
                        found[stand_in].possible.add(merged.get(id, id))
                    elif system == own_system:
                        found[stand_in].certain.add(merged.get(id, id))
    return found
