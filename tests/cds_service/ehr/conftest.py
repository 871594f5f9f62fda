import pytest

from tests.service import in_process, trusted, view


@pytest.fixture
def cards(tmp_path):
    """The cards for the chart that a server holds, as one text. The call prefetches `keys`."""

    def call(ehr, keys=(), seconds=60, codes=None, prefetch=None, token=None, **settings):
        registered = trusted(tmp_path, fhir_base=ehr.base, **settings)
        service = in_process(tmp_path, ehr=[registered], server={"deadline_seconds": seconds}, codes=codes)
        body = view(ehr.resources, keys, ehr.base, token)
        body["prefetch"] |= prefetch or {}
        return "\n".join(f"{card['summary']}\n{card['detail']}" for card in service.cards(body))

    return call
