"""`labelwise compare`: two saved models on one file of labelled rows."""

from dataclasses import replace

from labelwise.assess.answers import answers_of
from labelwise.assess.comparing import Contender, compared, trained_losses_of
from labelwise.assess.comparison import Comparison
from labelwise.assess.pairing import mixed_kinds_error
from labelwise.assess.provenance import Obstacle, Provenance
from labelwise.losses.names import as_loss
from labelwise.models.certificate import check_delta
from labelwise.models.contract import Model
from labelwise.runtime import progress
from labelwise.tables.formats.detect import read_table
from labelwise.tables.label_lists import label_identity
from labelwise.tables.layout import Layout, Roles
from labelwise.tables.table import loosely
from labelwise.workflow.evaluating import vetted
from labelwise.workflow.later_files import features, layout_for, options_like
from labelwise.workflow.saved_models import SavedJob
from labelwise.workflow.splitting import group_names
from labelwise.workflow.weights import check_weights, file_weighting

_OTHER_GROUPS = Obstacle(
    "the models' training rows were grouped by different columns",
    "For an interval, give --group with a column whose groups are independent, and new to both models.",
)


def compare_saved(job: SavedJob, other_path: str, delta: float) -> Comparison:
    """Compare the job's model with the one at `other_path`. Each reads its own features; labels are read once."""
    check_delta(delta)
    models = [job.judged(), replace(job, model_path=other_path).judged()]
    if len({model._gives_values for model in models}) > 1:
        raise mixed_kinds_error()
    leader, follower = models if models[0].layout_ or not models[1].layout_ else models[::-1]
    table = read_table(job.data, options_like(leader.layout_, job.options))
    layout = job.labelled_layout(leader, table)
    if follower.layout_ is not None:
        layout = _widened(layout, job.labelled_layout(follower, table))
    table = layout.prepared(table)
    spellings = _common_spellings(leader, follower, layout)
    known = list(dict.fromkeys(spellings.values()))
    truth = layout.read_outputs(table, known)
    groups = group_names(table, layout)
    check_weights(layout, table)
    weighting = file_weighting(models, table, layout, job.max_weight)
    loss = None if job.loss is None else as_loss(job.loss)

    def contender(model: Model) -> Contender:
        roles = Roles(ignore=layout.outputs, weight=layout.weight)
        X = features(table, model.layout_ or layout_for(model, table, roles))
        provenance = Provenance.of(model)
        vetting = vetted(model, provenance.vet([provenance.hashes(X)], groups, layout=layout))
        if model.layout_ is not None and job.roles.group is None and model.layout_.group not in (None, layout.group):
            vetting = replace(vetting, obstacle=vetting.obstacle or _OTHER_GROUPS)
        model_spellings = {spellings[name]: name for name in model.label_names_}
        respelt_truth = replace(truth, names=_respelt(truth.names, model_spellings))
        answers = answers_of(model, X, respelt_truth, loss, judged_by=trained_losses_of(models))
        return Contender(model, replace(answers, names=_respelt(answers.names, spellings)), vetting)

    progress.step("Comparing")
    first, second = map(contender, models)
    scope = layout.label_scope(len(known))
    return compared(first, second, truth, loss, delta, groups=groups, weighting=weighting, scope=scope)


def _respelt(names: tuple[str, ...], spellings: dict[str, str]) -> tuple[str, ...]:
    return tuple(spellings.get(name, name) for name in names)


def _widened(layout: Layout, other: Layout) -> Layout:
    """The layout, with the other model's groups or weights if it has none, and its columns of 0/1 if both have such."""
    layout = replace(layout, group=layout.group or other.group, weight=layout.weight or other.weight)
    if not layout.form == other.form == "indicators":
        return layout
    present = set(map(loosely, layout.outputs))
    more = [name for name in other.outputs if loosely(name) not in present]
    ticked = [name for name in other.ticked if name in more]
    return replace(layout, outputs=(*layout.outputs, *more), ticked=(*layout.ticked, *ticked))


def _common_spellings(leader: Model, follower: Model, layout: Layout) -> dict[str, str]:
    """For each model's labels, the name that both go by. A file's "IT" is one model's "it" as well as the other's."""

    def identity(name: str) -> str:
        return label_identity(name, layout.keep_case) if layout.form == "list" else loosely(name)

    spellings = {name: name for name in (*leader.label_names_, *follower.label_names_)}
    if layout.form not in ("list", "indicators"):
        return spellings
    unshared = set(leader.label_names_) ^ set(follower.label_names_)
    leaders = {identity(name): name for name in leader.label_names_ if name in unshared}
    return spellings | {name: leaders.pop(identity(name), name) for name in follower.label_names_ if name in unshared}
