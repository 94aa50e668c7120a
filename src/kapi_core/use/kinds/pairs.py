"""Write a target for each source in a file."""

import math

import pandas as pd

from kapi_core.errors import KapiError
from kapi_core.model import Model
from kapi_core.readers.pairs import read_pairs
from kapi_core.tasks.kinds.pairs import source_tokens
from kapi_core.tasks.vocabulary import Vocabulary
from kapi_core.tasks.writing import Writer, refuse_too_long
from kapi_core.use.prediction import Request
from kapi_core.use.remarks import tell_cut_off, tell_unseen


def predict(model: Model, request: Request) -> pd.DataFrame:
    path, settings, units = request.path, model.codec["settings"], model.codec["units"]
    file = read_pairs(
        path,
        source=settings["source"],
        target=settings["target"],
        need_targets=False,
        sheet=request.sheet or settings["sheet"],
    )
    names = [column for column in settings["source"] or () if isinstance(column, str)]
    # The reader takes bare sources in order, but a table's first row would be another header.
    if names and file.lines[0] == 1 and path.suffix.lower() in (".csv", ".xlsx"):
        raise KapiError(f"{path}, line 1: expected a header with {', '.join(names)}")
    sources = [source_tokens(source, units) for source in file.sources]
    for line, tokens in zip(file.lines, sources, strict=True):
        refuse_too_long(f"{path}, line {line}", "source", len(tokens))
    inputs, writer = (
        Vocabulary.from_codec(model.codec).encode(sources),
        Writer.from_codec(model.codec),
    )
    tell_unseen(path, inputs, "tokens")
    written = writer.write(model, inputs, request.beam)
    tell_cut_off(path, written, writer.longest)
    columns = ["source"] if len(units) == 1 else [f"source_{n + 1}" for n in range(len(units))]
    return pd.DataFrame(file.sources, columns=columns).assign(
        predicted=[writer.text(each.tokens) for each in written],
        probability=[round(math.exp(each.log_probability), 6) for each in written],
    )
