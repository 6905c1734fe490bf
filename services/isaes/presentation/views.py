"""Binds a view's state to a report."""

from pydantic import ValidationError

from isaes.science.config import suggest
from isaes.sdk.dataset import Dataset
from isaes.sdk.errors import BadInput, explain
from isaes.sdk.examination import Examination
from isaes.sdk.figure import Figure
from isaes.sdk.revision import ViewState


def parse_view(state_json: str, examination: Examination) -> ViewState:
    """Raises BadInput unless every dataset, column, figure and observation that it names is the report's."""
    try:
        state = ViewState.model_validate_json(state_json or "null")
    except ValidationError as error:
        raise BadInput(f"The view is not valid: {explain(error)}.") from None
    for plot in state.plots:
        if plot.analysis:
            figure = figure_of(examination, plot.analysis, plot.figure)
            changed = plot.x_axis.range or plot.y_axis.range or plot.x_axis.log or plot.y_axis.log
            if changed and (figure.heat_map or figure.is_histogram):
                raise BadInput(f"The axes of a histogram or heat map are fixed; show {plot.analysis} as it is.")
        else:
            dataset_of(examination, plot.dataset or "", *filter(None, [plot.x, plot.y]))
    for name in state.presentation.figures:
        figure_of(examination, name, 0)
    for name, ids in state.selection.items():
        rows = dataset_of(examination, name).rows
        if max(ids, default=-1) >= rows:
            raise BadInput(f"{name} has no observation {max(ids)}; its ids go from 0 to {rows - 1}.")
        if len(set(ids)) < len(ids):
            raise BadInput(f"The selection of {name} lists an observation twice.")
    return state


def dataset_of(examination: Examination, name: str, *columns: str) -> Dataset:
    datasets = {each.name: each for each in examination.datasets}
    if name not in datasets:
        raise BadInput(f"The report has no dataset {name!r}; {suggest(name, list(datasets))}.")
    known = [each.name for each in datasets[name].columns]
    for column in columns:
        if column not in known:
            raise BadInput(f"{name} has no column {column!r}; {suggest(column, known)}.")
    return datasets[name]


def figure_of(examination: Examination, analysis: str, place: int) -> Figure:
    drawn = {each.id: each.figures for each in examination.analyses if each.figures}
    if analysis not in drawn:
        raise BadInput(f"The report has no figure of {analysis!r}; {suggest(analysis, list(drawn))}.")
    if place >= len(drawn[analysis]):
        raise BadInput(f"The figures of {analysis} go from 0 to {len(drawn[analysis]) - 1}.")
    return drawn[analysis][place]
