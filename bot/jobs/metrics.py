"""Prometheus metrics. The port may be public, so only a caller with the token gets those by repository."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from prometheus_client import Counter, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from bot.feedback.acceptance import acceptance_by_repository
from bot.jobs.backlog import queue_state
from bot.jobs.costs import month_by_repository
from bot.store.database import OUTAGES, Database
from bot.store.tables import UNFINISHED, month_of

DELIVERIES = Counter("cupper_deliveries", "Webhook deliveries, by what became of them", ["result"])
ACKNOWLEDGEMENT = Histogram("cupper_acknowledgement_seconds", "From a delivery's arrival to its answer")
JOB_SECONDS = Histogram(
    "cupper_job_seconds",
    "The last attempt of each job that this process ended",
    ["kind", "status"],
    buckets=(1, 5, 15, 60, 180, 600, 1800),
)


@dataclass(frozen=True)
class Backlog(Collector):
    """From the database, so any one process tells of them all."""

    database: Database

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with suppress(*OUTAGES), self.database.session() as session:
            queue = queue_state(session)
            jobs = GaugeMetricFamily("cupper_jobs", "Jobs of the last 30 days, by state", labels=["state"])
            for state, number in (dict.fromkeys(UNFINISHED, 0) | queue.jobs).items():
                jobs.add_metric([state], number)
            yield jobs
            age = time.time() - queue.oldest_job if queue.oldest_job else 0
            yield GaugeMetricFamily("cupper_oldest_job_seconds", "The age of the oldest unfinished job", age)
            yield GaugeMetricFamily("cupper_workers", "Live processes that run reviews", queue.workers)


@dataclass(frozen=True)
class Spending(Collector):
    """By repository, for this month and the last, so that a month's final figures are scraped too."""

    database: Database

    def collect(self) -> Iterator[GaugeMetricFamily]:
        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            # The id tells apart repositories that have had one name.
            return GaugeMetricFamily(name, meaning, labels=["repository", "repository_id", "month", *labels])

        tokens = gauge("cupper_month_tokens", "The prompt tokens include the cached ones", "kind")
        seconds = gauge("cupper_month_test_seconds", "Time in the sandbox")
        money = gauge("cupper_month_money", "At CUPPER_PRICES")
        cap = gauge("cupper_month_cap_tokens", "The cap on prompt and completion tokens")
        capped = gauge("cupper_month_capped_jobs", "Jobs that met a cap on tokens")
        now = time.time()
        with suppress(*OUTAGES), self.database.session() as session:
            for month in (month_of(now - time.gmtime(now).tm_mday * 24 * 3600), month_of(now)):
                for row in month_by_repository(session, month):
                    labels, cost = [row.name, str(row.repository_id), month], row.cost
                    for kind, number in vars(cost.usage).items():
                        tokens.add_metric([*labels, kind.removesuffix("_tokens")], number)
                    figures = [(seconds, cost.test_seconds), (money, cost.money), (cap, row.cap)]
                    for family, value in (*figures, (capped, row.capped_jobs)):
                        if value is not None:
                            family.add_metric(labels, value)
            yield from (tokens, seconds, money, cap, capped)


@dataclass(frozen=True)
class Rates(Collector):
    database: Database

    def collect(self) -> Iterator[GaugeMetricFamily]:
        meaning = "Accepted findings, of the posted ones that were accepted or rejected"
        ratio = GaugeMetricFamily("cupper_acceptance_ratio", meaning, labels=["repository"])
        posted = GaugeMetricFamily("cupper_posted_findings", "In the log", labels=["repository", "verdict"])
        with suppress(*OUTAGES), self.database.session() as session:
            for name, acceptance in acceptance_by_repository(session).items():
                for verdict, number in acceptance.counts.items():
                    posted.add_metric([name, verdict], number)
                if acceptance.rate is not None:
                    ratio.add_metric([name], acceptance.rate)
            yield from (ratio, posted)
