"""`functools.cached_property` as it is from Python 3.12, for a property that may read a report's text."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

T = TypeVar("T")


class cached_property(functools.cached_property[T]):
    """In 3.11 all instances share one lock, so one patient's slow PDF would hold up every other patient."""

    def __init__(self, func: Callable[[Any], T]) -> None:
        super().__init__(func)
        self.lock = nullcontext()
