"""Figures of the best model at work: forecasts and attention maps."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from kapi_core.report.canvas import CHARACTER, COLOURS, Canvas, Style, label
from kapi_core.report.results import Results

MOST_PANELS = 4
MOST_POINTS = 300
MOST_TICKS = 22
LINES: dict[str, Style] = {
    "truth": {"color": "#444444", "linewidth": 1.0},
    "forecast": {"color": COLOURS[1], "linewidth": 1.4},
}


def forecasts(results: Results) -> Figure | None:
    if "forecasts" not in results:
        return None
    words = results.words
    groups = list(results["forecasts"].groupby("series", sort=False, dropna=False))[:MOST_PANELS]
    titles = [str(name) for name, _ in groups] if len(groups) > 1 else [""]
    legend = [(words(f"axes.{column}"), look) for column, look in LINES.items()]
    canvas = Canvas(words, titles, legend, shared=False)
    for panel, (_, rows) in zip(canvas.panels, groups, strict=True):
        rows = rows.tail(MOST_POINTS)
        for column, look in LINES.items():
            panel.plot(np.arange(len(rows)), rows[column], **look)
        shares = np.linspace(0.2, 0.8, 2) if canvas.columns > 1 else np.linspace(0.08, 0.92, 5)
        places = np.unique((shares * len(rows)).astype(int))
        panel.set_xticks(places, _times(rows["time"].iloc[places]))
    return canvas.finish(words("axes.time"), results.facts.target or "")


def _times(times: pd.Series) -> list[str]:
    texts = [label(time) for time in times]
    for zeros in (" 00:00:00", ":00"):
        if all(text.endswith(zeros) for text in texts):
            return [text.removesuffix(zeros) for text in texts]
    return texts


def attention(results: Results) -> Figure | None:
    if "attention" not in results:
        return None
    words = results.words
    examples = [rows for _, rows in results["attention"].groupby("example", sort=False)]
    examples = examples[:MOST_PANELS]
    longest = max(len(label(token, 12)) for rows in examples for token in rows["target"].unique())
    left = 0.5 + CHARACTER * longest
    canvas = Canvas(words, [""] * len(examples), height=2.8, left=left, bottom=0.7, shared=False)
    for panel, rows in zip(canvas.panels, examples, strict=True):
        weights = rows.pivot(index="target_position", columns="source_position", values="weight")
        panel.grid(False)
        panel.pcolormesh(weights.to_numpy(), cmap="Blues", vmin=0, vmax=1)
        for axis, side in ((panel.xaxis, "source"), (panel.yaxis, "target")):
            tokens = [label(token, 12) for token in rows.groupby(f"{side}_position")[side].first()]
            every = 1 + (len(tokens) - 1) // MOST_TICKS
            axis.set_ticks(np.arange(len(tokens))[::every] + 0.5, tokens[::every], fontsize=8)
            if side == "source" and sum(map(len, tokens[::every])) > 70 // canvas.columns:
                panel.tick_params(axis="x", labelrotation=30, labelrotation_mode="xtick")
        panel.invert_yaxis()
    return canvas.finish(words("axes.source"), words("axes.target"))
