"""Write a caption for each row of a table."""

import math
import sys

import numpy as np
import pandas as pd

from kapi_core.model import Model
from kapi_core.readers.captions import Layout, read_captioned
from kapi_core.tasks.kinds.captions import scaled
from kapi_core.tasks.writing import Writer
from kapi_core.use.prediction import Request
from kapi_core.use.remarks import tell_cut_off


def predict(model: Model, request: Request) -> pd.DataFrame:
    path, codec, settings = request.path, model.codec, model.codec["settings"]
    file = read_captioned(
        path,
        Layout(**codec["layout"]),
        need_captions=False,
        missing=settings["missing"],
        decimal=request.decimal or settings["decimal"],
        sheet=request.sheet or settings["sheet"],
    )
    if missing := np.count_nonzero(np.isnan(file.values)):
        print(f"{path}: {missing:,} missing values became the training mean.", file=sys.stderr)
    inputs = scaled(file.values, codec["input_mean"], codec["input_scale"])
    writer = Writer.from_codec(codec)
    written = writer.write(model, inputs, request.beam)
    tell_cut_off(path, written, writer.longest)
    return pd.DataFrame(
        {
            "line": file.lines,
            "predicted": [writer.text(each.tokens) for each in written],
            "probability": [round(math.exp(each.log_probability), 6) for each in written],
        }
    )
