"""Runs a WSGI application under gunicorn."""

import ctypes
import gc
import logging
import os
import resource
import socket
import sys
import time
from collections.abc import Callable
from pathlib import Path
from threading import Thread
from typing import Any
from urllib.request import getproxies_environment

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from sqlalchemy.exc import SQLAlchemyError

from cds_service.config.schema import ConfigError, Server
from cds_service.store import upkeep
from cds_service.web import logs, metrics
from cds_service.web.site import Site
from cds_service.web.worker import Worker

PRUNE_EVERY_SECONDS = 60
RECHECK_EVERY_SECONDS = 1
_YOUNG_OBJECTS = 5000  # more than a usual call makes, so the collector does not walk what is about to be freed
_M_ARENA_MAX = -8  # from glibc's malloc.h

log = logging.getLogger(__name__)


class _Gunicorn(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, options: dict[str, Any]) -> None:
        self._app, self._options = app, options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._app


class _Logger(Logger):  # type: ignore[misc]
    def setup(self, cfg: Any) -> None:
        """Leaves the writing to our JSON handler."""
        self.error_log.setLevel(logging.INFO)
        self.error_log.propagate = True


def run(app: Flask, site: Site, host: str, port: int, metrics_folder: Path) -> None:
    """Raises ConfigError if it cannot start."""
    token = metrics.token_in(site.config.server.metrics_token_file)
    site.stored_setups  # noqa: B018  # stored once, before the workers start
    site.store.engine.dispose()  # no connection may cross the fork
    if sys.platform == "darwin":
        avoid_system_frameworks()
    listener = listen(host, port)
    metrics.instrument(app, site, metrics_folder, token)
    logs.configure()
    serve(app, listener, site.config.server, lambda: _start_upkeep(site))


def avoid_system_frameworks() -> None:
    """On macOS, a forked worker crashes if it asks the system for its proxies, or libpq asks Kerberos for a ticket."""
    if not getproxies_environment():
        os.environ["no_proxy"] = "*"
    os.environ.setdefault("PGGSSENCMODE", "disable")


def _start_upkeep(site: Site) -> None:
    for chore in (_prune, _recheck):
        Thread(target=chore, args=(site,), daemon=True).start()


def _recheck(site: Site) -> None:
    while True:
        time.sleep(RECHECK_EVERY_SECONDS)
        site.readiness.recheck()


def _prune(site: Site) -> None:
    while True:
        try:
            upkeep.prune(site.store, site.config.store.retention_days)
        except SQLAlchemyError as error:
            log.warning("Expired rows could not be deleted", exc_info=error)
        time.sleep(PRUNE_EVERY_SECONDS)


def serve(app: Flask, listener: socket.socket, server: Server, in_each_worker: Callable[[], None]) -> None:
    options = {
        "bind": f"fd://{listener.detach()}",
        "workers": server.workers or min(os.cpu_count() or 1, 8),
        "worker_class": Worker,
        "threads": server.threads,  # each is started only when all the others are busy
        "worker_connections": 2 * server.threads,
        "preload_app": True,
        "post_worker_init": lambda worker: in_each_worker(),
        "keepalive": 75,  # longer than a load balancer's usual 60 seconds, or it would use a connection as we close it
        "graceful_timeout": int(server.deadline_seconds) + 20,
        "logger_class": _Logger,
        "forwarder_headers": "",  # our addresses come from `public_url`, and never from a header
        "control_socket_disable": True,
    }
    files, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = max(files, 8 * server.threads)  # the usual 1,024 would run out before the connections do
    resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if most == resource.RLIM_INFINITY else min(wanted, most), most))
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)  # or each thread would keep the memory of the largest call that it had taken
    gc.freeze()  # or each full collection would walk all that is loaded, and copy its pages into the worker
    gc.collect()  # its count of old objects sets the next one, and until then old records keep their requests' bodies
    gc.set_threshold(_YOUNG_OBJECTS)
    _Gunicorn(app, options).run()


def listen(host: str, port: int) -> socket.socket:
    """Bound here, since gunicorn would try for five seconds before it said why not."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise ConfigError(f"Cannot listen on {host} port {port}: {cause}. Choose another --host or --port.") from error
