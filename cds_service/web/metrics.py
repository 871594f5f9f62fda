"""Prometheus metrics, summed over the workers through files in a folder that they share."""

import os
from functools import cache
from hmac import compare_digest
from pathlib import Path

from flask import Flask, Response, request
from werkzeug.exceptions import Forbidden

from cds_service.config.schema import ConfigError
from cds_service.web.exchange import Exchange
from cds_service.web.site import Site
from mappers.reading.local_codes import likely_unmapped
from mappers.terminology.codes import NAMED_TYPES
from mappers.terminology.suggestions import suggest

_SECONDS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8)


def instrument(app: Flask, site: Site, folder: Path, token: bytes) -> None:
    """Once in a process, before its workers start."""
    folder.mkdir()
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)  # the library reads it on import
    from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Histogram, generate_latest
    from prometheus_client.multiprocess import MultiProcessCollector

    calls = Counter("oncocds_requests", "Requests answered", ("route", "service", "ehr", "status"))
    seconds = Histogram("oncocds_request_seconds", "Time to answer", ("route", "service"), buckets=_SECONDS)
    cards = Counter("oncocds_cards", "Cards made, in silent mode too", ("ehr", "topic"))
    failed_reads = Counter("oncocds_failed_reads", "Searches that could not be read to their end", ("ehr", "query"))
    faults = Counter("oncocds_model_faults", "Assessments that a fault in oncocds stopped", ("model",))
    unmapped = Counter(
        "oncocds_unmapped_codes", "Local codes in hook calls that probably matter", ("ehr", "concept", "by_name")
    )
    registry = CollectorRegistry()
    MultiProcessCollector(registry)
    calls_of, seconds_of, cards_of = cache(calls.labels), cache(seconds.labels), cache(cards.labels)

    for kind in NAMED_TYPES:  # builds its tables once, and not in each worker
        suggest(kind, "first call", site.settings.vocabulary)

    def count(answered: Exchange) -> None:
        route, service, ehr = answered.route, answered.service, answered.ehr
        calls_of(route, service, ehr, answered.status).inc()
        seconds_of(route, service).observe(answered.seconds)
        for topic in answered.topics:
            cards_of(ehr, topic).inc()
        for query in answered.failed_reads:
            failed_reads.labels(ehr, query).inc()
        for model in answered.faults:
            faults.labels(model).inc()
        for concept, by_name in likely_unmapped(answered.codes, site.settings.vocabulary):
            unmapped.labels(ehr, concept, str(by_name).lower()).inc()

    app.extensions["observers"].append(count)

    @app.get("/metrics")
    def metrics() -> Response:
        given = request.headers.get("Authorization", "").encode()
        if site.mode != "no-auth" and not (token and compare_digest(given, b"Bearer " + token)):
            raise Forbidden("Metrics need the bearer token that is in server.metrics_token_file.")
        return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)


def token_in(file: Path | None) -> bytes:
    try:
        return file.read_text("utf-8-sig").strip().encode() if file else b""
    except (OSError, ValueError) as error:
        raise ConfigError(f"server.metrics_token_file: {error}") from error
