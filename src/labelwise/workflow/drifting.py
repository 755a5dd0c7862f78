"""Test a file of new rows against a saved model's reference."""

from labelwise.assess.drift.testing import Drift, RowSample
from labelwise.assess.drift.watching import Watch
from labelwise.models.certificate import check_delta
from labelwise.runtime import progress
from labelwise.workflow.answering import FileJob, chunks_for


def drift_of_file(job: FileJob, delta: float) -> Drift:
    check_delta(delta)
    model = job.answering()
    sample = RowSample(Watch.required(model))
    for chunk in chunks_for(model, job.data, job.options, job.roles):
        sample.add(chunk.features, chunk.groups)
        progress.step(f"Read {chunk.done + len(chunk.table):,} rows")
    return sample.tested(delta)
