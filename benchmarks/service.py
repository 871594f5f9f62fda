"""One call at a time over HTTP, to oncocds in production mode, to HealthChain and to the floor.

Each body is a new patient, sent to each server. They take turns in a random order, so that noise falls on all alike.
In a long turn a server is busy, as under load. In a turn of one call it has just woken, and its caches are cold. Times
are the client's, on the clock, over a connection that is kept open. Each server has one worker.

Each call to oncocds waits for one sync of the disk. To tell that time apart, a second oncocds, with the same settings,
keeps its store in Linux's /dev/shm, where a sync has nothing to wait for.
"""

import random
import tempfile
from collections import defaultdict
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median, quantiles

from benchmarks import peers
from benchmarks.calls import APART, GROUPS, LARGE, TYPICAL, Connection, new_calls, production, token
from benchmarks.local_codes import SAMPLES, in_local_codes
from benchmarks.measuring import print_table, timed

HEADER = (
    "patients", "calls", "oncocds", "+ disk", "p99 with disk", "HealthChain", "floor",
    "x faster", "x faster with disk", "x floor with disk",
)  # fmt: skip
TOGETHER = "all but radioiodine"
CODES = {
    "standard": lambda body: body,
    "local": partial(in_local_codes, are_new=False),
    "new local": partial(in_local_codes, are_new=True),
}
RUNS = (  # resources, the codes of their routine care, calls in a turn, and turns for each group
    (TYPICAL, "standard", 50, 5),
    (TYPICAL, "standard", 1, 100),
    (LARGE, "standard", 5, 2),
    (TYPICAL, "local", 50, 2),
    (LARGE, "local", 5, 1),
    (TYPICAL, "new local", 20, 1),
)


def measure(connections, size, codes, turn, turns):
    """Milliseconds, by group and by service. The first turn only warms up."""
    times = defaultdict(lambda: defaultdict(list))
    calls = {group: map(CODES[codes], new_calls(group, size)) for group in GROUPS}
    for round in range(turns + 1):
        for group in GROUPS:
            bodies = [(body, token()) for body in islice(calls[group], turn if round else (turn + 4) // 5)]
            for name in random.sample(list(connections), len(connections)):
                for body, signed in bodies:
                    ms, (status, answer) = timed(connections[name].post, body, signed)
                    assert status == 200 and (name == "floor" or b'"summary"' in answer), (name, group, answer)
                    assert b"checks incomplete" not in answer
                    for label in {group, group if group == APART else TOGETHER} if round else ():
                        times[label][name].append(ms)
    return times


def row(group, times):
    ours, no_disk, theirs, floor = (median(times[name]) for name in ("oncocds", "no disk", "HealthChain", "floor"))
    tail = quantiles(times["oncocds"], n=100)[-1] if len(times["oncocds"]) >= 100 else ""
    ratios = theirs / no_disk, theirs / ours, ours / floor
    return group, len(times["oncocds"]), no_disk, ours - no_disk, tail, theirs, floor, *ratios


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryDirectory(dir="/dev/shm") as memory,
        production(Path(folder)) as service,
        production(Path(memory)) as service_in_memory,
        peers.healthchain(folder) as (_, healthchain_port),
        peers.floor() as (_, floor_port),
        closing(Connection(service.port)) as ours,
        closing(Connection(service_in_memory.port)) as no_disk,
        closing(Connection(healthchain_port, "/cds")) as theirs,
        closing(Connection(floor_port)) as floor,
    ):
        connections = {"oncocds": ours, "no disk": no_disk, "HealthChain": theirs, "floor": floor}
        for size, codes, turn, turns in RUNS:
            if codes != "standard" and not SAMPLES.exists():
                print(f"Left out {codes} codes, which need the reference folder (set ONCOCDS_REFERENCE).")
                continue
            times = measure(connections, size, codes, turn, turns)
            title = f"{size:,} resources, {codes} codes, in turns of {turn}, median ms ({peers.HEALTHCHAIN})"
            print_table(title, HEADER, [row(group, times[group]) for group in (TOGETHER, *GROUPS)])


if __name__ == "__main__":
    main()
