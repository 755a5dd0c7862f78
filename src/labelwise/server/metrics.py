"""What `/metrics` gives Prometheus. With several workers it is the sum over all of them."""

import os

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess

from labelwise.assess.drift.monitor import Monitor

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        registry = self._registry = CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, namespace="labelwise", registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(name, meaning, labels, namespace="labelwise", registry=registry, multiprocess_mode="livemax")

        self._requests = counter("requests", "Requests answered.", "route", "status")
        self._seconds = Histogram(
            "request_seconds", "Latency.", ["route"], namespace="labelwise", registry=registry, buckets=_SECONDS
        )
        self._rows = counter("rows", "Rows predicted.")
        self._review_rows = counter("review_rows", "Rows marked for review.")
        self._review_share = gauge("review_share", "The share of all rows so far that was marked for review.")
        self._has_reference = gauge("drift_reference", "1 if the model has a reference to test for drift.")
        self._drift = gauge("drift", "1 if the latest rows have drifted.")
        self._column_drift = gauge("drift_column", "1 if this column has drifted in the latest rows.", "column")
        self._looks = counter("drift_looks", "Tests for drift.")
        self._alarms = counter("drift_alarms", "Tests that found drift.")
        self.model_files = counter("model_files", "New model files, loaded or refused.", "outcome")
        self._n_rows = 0
        self._n_review_rows = 0
        self._drifted_columns: set[str] = set()
        self._monitor: Monitor | None = None
        """The counters already have so many of this monitor's looks and alarms."""
        self._n_looks = 0
        self._n_alarms = 0

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def count_rows(self, n_rows: int, n_for_review: int) -> None:
        self._n_rows += n_rows
        self._n_review_rows += n_for_review
        self._rows.inc(n_rows)
        if self._n_review_rows:
            self._review_rows.inc(n_for_review)
            self._review_share.set(self._n_review_rows / self._n_rows)

    def show_drift(self, monitor: Monitor | None) -> None:
        self._has_reference.set(monitor is not None)
        self._drift.set(monitor is not None and monitor.latest.changed)
        columns = set() if monitor is None else set(monitor.latest.columns)
        for column in columns | self._drifted_columns:
            self._column_drift.labels(column).set(column in columns)
        self._drifted_columns = columns
        self._count_new_looks(monitor)

    def _count_new_looks(self, monitor: Monitor | None) -> None:
        if monitor is not self._monitor:  # A new model's monitor starts from none.
            self._monitor = monitor
            self._n_looks = 0
            self._n_alarms = 0
        if monitor is None:
            return
        new_looks = monitor.looks - self._n_looks
        new_alarms = monitor.alarms - self._n_alarms
        self._looks.inc(new_looks)
        self._alarms.inc(new_alarms)
        self._n_looks += new_looks
        self._n_alarms += new_alarms

    def text(self) -> bytes:
        if SHARED_FOLDER_VARIABLE not in os.environ:
            return generate_latest(self._registry)
        of_all_workers = CollectorRegistry()
        multiprocess.MultiProcessCollector(of_all_workers)  # type: ignore[no-untyped-call]
        return generate_latest(of_all_workers)

    def retire(self) -> None:
        """This worker's gauges no longer count."""
        if SHARED_FOLDER_VARIABLE in os.environ:
            multiprocess.mark_process_dead(os.getpid())  # type: ignore[no-untyped-call]
