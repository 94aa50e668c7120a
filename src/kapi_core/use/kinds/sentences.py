"""Classify a file of sentences."""

import numpy as np
import pandas as pd

from kapi_core.engine.data import Examples
from kapi_core.engine.evaluation import Evaluator
from kapi_core.model import Model
from kapi_core.readers.corpus import words
from kapi_core.readers.sentences import read_sentences
from kapi_core.tasks.spelling import for_meaning
from kapi_core.tasks.vocabulary import Vocabulary
from kapi_core.use.prediction import Request
from kapi_core.use.remarks import tell_unseen


def predict(model: Model, request: Request) -> pd.DataFrame:
    settings = model.codec["settings"]
    file = read_sentences(
        request.path,
        text=settings["text"],
        target=settings["target"],
        need_labels=False,
        sheet=request.sheet or settings["sheet"],
    )
    vocabulary = Vocabulary.from_codec(model.codec, for_meaning)
    inputs = vocabulary.encode([words(text) for text in file.texts]).last(model.length)
    tell_unseen(request.path, inputs, "words")
    logits = Evaluator(model.blueprint, model.parameters, Examples(inputs)).raw_outputs()
    if model.blueprint.shape.head == "binary":
        classes = (logits[:, 0] >= 0).astype(int)
        logits = np.column_stack([np.zeros(len(logits)), logits])
    else:
        classes = logits.argmax(axis=1)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=np.float64)
    return pd.DataFrame(
        {
            "text": file.texts,
            "predicted": [model.codec["labels"][number] for number in classes],
            "probability": (1 / odds.sum(axis=1)).round(6),
        }
    )
