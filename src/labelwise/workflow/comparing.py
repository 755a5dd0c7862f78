"""`labelwise compare`: two saved models on one file of labelled rows."""

from dataclasses import replace

from labelwise.assess.answers import answers_of
from labelwise.assess.comparing import Contender, compared
from labelwise.assess.comparison import Comparison
from labelwise.assess.provenance import Provenance
from labelwise.losses.names import as_loss
from labelwise.models.certificate import check_delta
from labelwise.runtime import progress
from labelwise.tables.formats.detect import read_table
from labelwise.tables.layout import Roles
from labelwise.workflow.evaluating import features, vetted
from labelwise.workflow.later_files import layout_for, options_like
from labelwise.workflow.saved_models import SavedJob
from labelwise.workflow.splitting import group_names


def compare_saved(job: SavedJob, other_path: str, delta: float) -> Comparison:
    """Compare the job's model with the one at `other_path`.

    Each reads its own features. The labels are read once, in the way of the first model that knows one.
    """
    check_delta(delta)
    models = [job.judged(), replace(job, model_path=other_path).judged()]
    leader = next((model for model in models if model.layout_ is not None), models[0])
    table = read_table(job.data, options_like(leader.layout_, job.options))
    layout = job.labelled_layout(leader, table)
    table = layout.prepared(table)
    known = list(dict.fromkeys(name for model in models for name in model.label_names_))
    truth = layout.read_outputs(table, known)
    groups = group_names(table, layout)
    loss = None if job.loss is None else as_loss(job.loss)

    progress.step("Comparing")
    contenders = []
    for model in models:
        own_layout = model.layout_ or layout_for(model, table, Roles(ignore=layout.outputs))
        X = features(table, own_layout)
        provenance = Provenance.of(model)
        vetting = vetted(model, provenance.vet([provenance.hashes(X)], groups, layout=layout))
        contenders.append(Contender(model, answers_of(model, X, truth, loss), vetting))
    first, second = contenders
    return compared(first, second, truth, loss, delta, groups=groups, scope=layout.label_scope(len(known)))
