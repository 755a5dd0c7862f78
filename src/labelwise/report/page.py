"""One HTML page that needs nothing else."""

import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from typing import Any

import jinja2
from markupsafe import Markup

from labelwise.assess.findings import MOST_LISTED, Diagnosis
from labelwise.assess.guarantees.coverage import Coverage
from labelwise.assess.guarantees.covered import with_intervals
from labelwise.assess.guarantees.retesting import Retest
from labelwise.errors import percent, visible
from labelwise.models.certificate import Certificate
from labelwise.models.contract import Model
from labelwise.report import plots
from labelwise.report.advice import NextCommands, next_steps, search_of
from labelwise.report.coverage_tables import amount, by_size, by_target
from labelwise.report.figures import rendered
from labelwise.report.levels import Levels, Price
from labelwise.report.target_plots import TargetSection
from labelwise.runtime import figures

_PLOTS = (
    ("Precision and recall", "What moving one threshold would trade.", plots.precision_recall),
    ("Calibration", "Whether the probabilities mean what they say.", plots.calibration),
    ("Coverage and loss", "The loss if only the surest rows were answered.", plots.coverage),
)


def page(
    title: str,
    model: Model,
    *,
    certificate: Certificate,
    losses: dict[str, float],
    constant: dict[str, float],
    loss_notes: Sequence[str],
    answered: float | None,
    retests: Sequence[Retest],
    diagnosis: Diagnosis,
    rows: Sequence[tuple[str, str]],
    warned: Sequence[str],
    levels: Levels | None,
    price: Price | None,
    commands: NextCommands,
    coverage: Coverage | None,
    targets: Sequence[TargetSection],
) -> str:
    """The HTML of the report.

    `rows` has the place and the contents of each of the diagnosis's suspects.
    `answered` is the share of the rows that need no review, if the model marks any.
    `levels` are those that the rows could guarantee, and `price` is that of the guarantee that the model has.
    `coverage` is that of its intervals, if it has any, and `targets` are those to be drawn.
    """
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("labelwise.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else visible(value),
        trim_blocks=True,
    )
    noun = "target" if diagnosis.curves is None else "label"
    wanted = [
        (f"Loss by {noun}", "Where the loss comes from.", plots.loss_by_label),
        *(_PLOTS if diagnosis.curves else ()),
    ]
    covered = with_intervals(model)
    return templates.get_template("page.html").render(
        figure=figures.figure,
        title=title,
        version=version("labelwise"),
        noun=noun,
        certificate=certificate,
        promises=list(zip(model.promises_, retests, strict=True)),
        loss_notes=loss_notes,
        answered=None if answered is None else percent(answered),
        warnings=warned,
        steps=next_steps(
            diagnosis,
            certificate,
            loss=losses[certificate.loss],
            constant=constant[certificate.loss],
            search=search_of(model),
            price=price,
            levels=None if answered is not None else levels,
            commands=commands,
        ),
        levels=levels,
        price=price,
        save=commands.save,
        figures=[(name, caption, _svg(partial(plot, diagnosis))) for name, caption, plot in wanted],
        caveats=() if covered is None else covered.caveats_,
        coverage_tables=() if coverage is None else (by_target(coverage), by_size(coverage)),
        targets=[(section, _pictures(section)) for section in targets],
        amount=amount,
        losses=losses,
        constant=constant,
        diagnosis=diagnosis,
        records=diagnosis.worst_first()[:MOST_LISTED],
        descriptions={record.label: record.description for record in diagnosis if record.description},
        bands=diagnosis.by_support if diagnosis.has_many_labels else None,
        shortlists=model._shortlists,
        suspects=list(zip(diagnosis.suspects, rows, strict=True)),
        candidates=model.candidates_,
        notes=list(model.notes_),
    )


def _pictures(section: TargetSection) -> dict[str, Markup]:
    return {title: _svg(partial(plot, section.rows)) for title, plot in section.plots.items()}


def _svg(plot: Callable[[Any], object]) -> Markup:
    """The plot as inline SVG. The browser draws its text, so a glyph that Matplotlib lacks does not matter."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")
        text = rendered(lambda figure: plot(figure.subplots()), "svg", (4.4, 3.5)).decode()
    return Markup(re.sub(r"<metadata>.*?</metadata>", "", text[text.index("<svg") :], count=1, flags=re.DOTALL))
