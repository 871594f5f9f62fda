from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from mappers.cached import cached_property


def test_one_instance_does_not_wait_for_another():
    both = Barrier(2)

    class History:
        @cached_property
        def scans(self):
            return both.wait(5)

    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(lambda history: history.scans, [History(), History()])) == {0, 1}
