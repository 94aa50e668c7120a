"""The report: one offline HTML file, and its figures as SVG files."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

import jinja2
import pandas as pd

from kapi_core.files import write_atomically
from kapi_core.report import model_figures, probe_figures, score_figures
from kapi_core.report.canvas import drawing, svg
from kapi_core.report.facts import Facts
from kapi_core.report.findings import cautions, findings
from kapi_core.report.results import Results
from kapi_core.report.sections import sections

FIGURES = {
    "scores": score_figures.scores,
    "solve_rates": score_figures.solve_rates,
    "trace": probe_figures.trace,
    "gradients": probe_figures.gradients,
    "gates": probe_figures.gates,
    "curves": probe_figures.curves,
    "losses": probe_figures.losses,
    "forecasts": model_figures.forecasts,
    "attention": model_figures.attention,
}


def write_report(tables: Mapping[str, pd.DataFrame], facts: Facts, folder: Path) -> None:
    """Write `figures/*.svg` and then `report.html`, so that a page means a finished report."""
    results = Results(tables, facts)
    figures = {}
    with drawing():
        for name, draw in FIGURES.items():
            if (figure := draw(results)) is not None:
                figures[name] = svg(figure, name)
    page = _page(results, figures)
    for name in FIGURES:
        path = folder / "figures" / f"{name}.svg"
        if name in figures:
            write_atomically(path, figures[name])
        else:
            path.unlink(missing_ok=True)  # left by an earlier form of the study
    write_atomically(folder / "report.html", page)


def _page(results: Results, figures: Mapping[str, str]) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    source = (files("kapi_core.report") / "page.html.jinja").read_text(encoding="utf-8")
    return environment.from_string(source).render(
        results=results,
        facts=results.facts,
        words=results.words,
        findings=findings(results),
        cautions=cautions(results),
        sections=sections(results, figures),
        figures=figures,
    )
