"""Which kind of task a file is for."""

import re
from itertools import islice
from pathlib import Path

import pandas as pd

from kapi_core.readers.delimited import find_separator
from kapi_core.readers.layout import UNNAMED
from kapi_core.readers.names import LABEL_NAMES
from kapi_core.readers.pairs import SOURCE_NAMES, TARGET_NAMES
from kapi_core.readers.series import TABLE_SUFFIXES, is_table
from kapi_core.readers.series_table import ID_NAMES
from kapi_core.readers.table import find_column, holds_numbers, optional_column
from kapi_core.readers.tagged import TAG
from kapi_core.readers.textfile import numbered_lines
from kapi_core.readers.times import guess_time_columns
from kapi_core.starting.draft import Hints

_SUFFIXES = {".ts": "series", ".conllu": "tagging"}
_NUMERIC = re.compile(r'"?[-+−]?[\d.,:/ eET+-]*\d"?|NaN|NA|\?')
_COUNTER_NAME = re.compile(rf"(?i)no\.?|nr|n|#|id|idx|index|row.*|instant|sıra.*|{UNNAMED}.*")
_MOST_CLASSES = 100
_FEWEST_STEPS = 4


def first_lines(path: Path, count: int = 300) -> list[str]:
    return [text.strip() for _, text in islice(numbered_lines(path, 4 * 10**9), count)]


def kind_of_text(path: Path) -> str | None:
    """None for a table, whose columns have to tell."""
    suffix = path.suffix.lower()
    if suffix in _SUFFIXES or suffix in TABLE_SUFFIXES:
        return _SUFFIXES.get(suffix)
    everything = first_lines(path)
    lines = [text for text in everything if text.strip(",;\t")]
    separator = find_separator(path)
    rows = [text.split(None if separator == " " else separator) for text in lines]
    later = [cell.strip() for row in rows[len(rows) // 2 :] for cell in row if cell.strip()]
    numeric = sum(bool(_NUMERIC.fullmatch(cell)) for cell in later) / max(len(later), 1)
    if numeric > 0.9 and len(rows[-1]) > _FEWEST_STEPS and not is_table(path):
        return "series"
    if suffix == ".csv":
        return None
    tagged = sum(len(text.split()) > 1 and bool(TAG.fullmatch(text.split()[-1])) for text in lines)
    if "" in everything and tagged > 0.9 * len(lines):
        return "tagging"
    tabbed = [text.split("\t") for text in lines if "\t" in text]
    if len(tabbed) <= 0.9 * len(lines):
        widths = {len(row) for row in rows[len(rows) // 2 :]}
        return None if numeric >= 0.3 and len(widths) == 1 else "text"
    if len(tabbed[-1]) == 2:
        columns = [[row[at] for row in tabbed] for at in (0, 1)]
        labels, texts = sorted(columns, key=lambda column: len(set(column)))
        if len(set(labels)) < len(labels) / 4 and _are_sentences(texts):
            return "sentences"
    return None if numeric >= 0.3 else "pairs"


def kind_of_table(frame: pd.DataFrame, hints: Hints) -> str:
    target = hints.keys.get("target")
    label = find_column(frame, target) if target else optional_column(frame, *LABEL_NAMES)
    wordy = [name for name in frame if not holds_numbers(frame, name)]
    if (label or optional_column(frame, "caption")) in wordy and _is_caption(frame, label):
        return "captions"
    if optional_column(frame[wordy], *SOURCE_NAMES) and optional_column(frame, *TARGET_NAMES):
        return "pairs"
    if label is None or frame[label].nunique() > _MOST_CLASSES:
        return "forecast"
    is_undated = not (hints.keys.get("time") or guess_time_columns(frame))
    texts = [frame[name].dropna().head(200).tolist() for name in wordy if name != label]
    if is_undated and any(map(_are_sentences, texts)):
        return "sentences"
    series = hints.keys.get("series")
    owner = find_column(frame, series) if series else optional_column(frame, *ID_NAMES)
    if owner and not frame[owner].is_unique:
        # A few series with two labels are a fault in a table of series, to be reported as one.
        return "series" if frame.groupby(owner)[label].nunique().median() <= 1 else "forecast"
    numbered = sum(bool(re.search(r"\d", name)) for name in frame)
    return "series" if is_undated and (numbered >= _FEWEST_STEPS or label in wordy) else "forecast"


def counts_rows(column: pd.Series) -> bool:
    """Such a column is no reading, and in a table sorted by class it gives the class away."""
    numbers = pd.to_numeric(column, errors="coerce")
    if numbers.nunique() <= 0.9 * len(numbers) or not (numbers % 1 == 0).all():
        return False
    is_named_so = _COUNTER_NAME.fullmatch(str(column.name))
    return bool(is_named_so or (numbers.diff().abs() == 1).mean() > 0.9)


def _are_sentences(texts: list[str]) -> bool:
    return sum(len(re.findall(r"[^\W\d]{2,}", text)) for text in texts) > 3 * len(texts)


def _is_caption(frame: pd.DataFrame, label: str | None) -> bool:
    return label in (None, optional_column(frame, "caption"))
