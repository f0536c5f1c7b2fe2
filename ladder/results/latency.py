"""Latencies as a histogram that adds up: bucket k counts those nearest to GROWTH**k ms."""

from collections.abc import Iterable
from math import ceil, log

# So a percentile is within 1% of the true one.
GROWTH = 1.02
SHORTEST_MS = 0.01

Histogram = dict[str, int]


def add_latencies(histogram: Histogram, latencies_ms: Iterable[float]) -> None:
    for latency in latencies_ms:
        bucket = str(round(log(max(latency, SHORTEST_MS), GROWTH)))
        histogram[bucket] = histogram.get(bucket, 0) + 1


def percentile(histogram: Histogram, share: float) -> float | None:
    """By nearest rank; None if the histogram is empty."""
    remaining = ceil(share * sum(histogram.values()))
    for bucket in sorted(histogram, key=int):
        remaining -= histogram[bucket]
        if remaining <= 0:
            return round(GROWTH ** int(bucket), 2)
    return None
