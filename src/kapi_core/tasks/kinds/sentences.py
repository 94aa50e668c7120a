"""Classify sentences: many words to one label."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pyarrow as pa

from kapi_core.engine.data import Examples
from kapi_core.errors import KapiError
from kapi_core.readers.corpus import words
from kapi_core.readers.sentences import read_sentences
from kapi_core.settings import Training
from kapi_core.tasks.confusions import confusions
from kapi_core.tasks.labels import ACCURACY_OF_ALL, Labels, best_constant, share_equal
from kapi_core.tasks.naive_bayes import NaiveBayes
from kapi_core.tasks.preparation import classifier_shape
from kapi_core.tasks.spelling import for_meaning
from kapi_core.tasks.splitting import Column, SplitFiles, by_split, overlap
from kapi_core.tasks.task import SPLITS, Baseline, Problem, Rows
from kapi_core.tasks.vocabulary import Vocabulary, count_unseen

if TYPE_CHECKING:
    import pandas as pd

    from kapi_core.model import Model


class Sentences(SplitFiles):
    text: Column | None = None
    target: Column | None = None
    sheet: str | None = None

    reads_tokens: ClassVar[bool | None] = True

    def default_training(self) -> Training:
        return Training(learning_rate=(0.02,), patience=10)  # few sentences are soon memorised

    def check_length(self, length: int | None) -> None:
        """Any will do: a length is the last so many words."""

    def rows(self, length: int | None) -> Rows:
        texts, labels = [], {}
        for key, path in self.files().items():
            file = read_sentences(path, text=self.text, target=self.target, sheet=self.sheet)
            texts += file.texts
            labels[key] = file.labels or []
        every = [label for own in labels.values() for label in own]
        if len(set(every)) > max(len(every) / 2, 10):
            raise KapiError(
                f"{self.file_of('train')}: {len(every):,} rows have {len(set(every)):,} different "
                "labels; choose the columns with `text` and `target`"
            )
        return Rows(pa.table({"split": self.splits(labels), "text": texts, "label": every}))

    def problem(self, rows: Rows, length: int | None) -> Problem:
        sentences, truths = _words(rows, length), by_split(rows, "label")
        longest = max(len(sentence) for split in sentences for sentence in split)
        if length and length > longest:
            raise KapiError(
                f"{self.file_of('train')}: the longest sentence has {longest} words, "
                f"fewer than length {length}"
            )
        labels = Labels.of(truths, [self.file_of(split) for split in SPLITS])
        # From whole sentences, so that a network has one size at every length.
        vocabulary = Vocabulary.of(map(words, by_split(rows, "text")[0]), for_meaning)
        train, validation, test = (
            Examples(vocabulary.encode(own), labels.numbers(truth))
            for own, truth in zip(sentences, truths, strict=True)
        )
        notes = {
            "test words": len(test.inputs.values),
            "unseen words": count_unseen(test.inputs),
            "unseen labels": int(np.count_nonzero(np.asarray(test.targets) < 0)),
            **overlap(*by_split(rows, "text")[::2]),
        }
        shape = classifier_shape(vocabulary.size, len(labels.known), vocabulary.width)
        codec = {"labels": labels.known, "settings": self.data_settings(), **vocabulary.codec}
        return Problem(train, validation, test, shape, ACCURACY_OF_ALL, codec, notes)

    def baselines(self, rows: Rows, problem: Problem, length: int | None) -> list[Baseline]:
        sentences, truths = _words(rows, length), by_split(rows, "label")
        early = NaiveBayes(sentences[0], truths[0])
        final = NaiveBayes(self.for_baseline(*sentences[:2]), self.for_baseline(*truths[:2]))
        return [
            best_constant("majority", *truths),
            Baseline(
                "naive Bayes",
                share_equal(truths[2], map(final.predict, sentences[2])),
                share_equal(truths[1], map(early.predict, sentences[1])),
                final.parameters,
            ),
        ]

    def showcase(self, model: "Model", rows: Rows, problem: Problem) -> dict[str, "pd.DataFrame"]:
        predicted = [problem.codec["labels"][n] for n in model.evaluate(problem.test).outputs]
        return {"confusions": confusions(by_split(rows, "label")[2], predicted)}


def _words(rows: Rows, length: int | None) -> list[list[list[str]]]:
    """The last words of each sentence, by split."""
    return [[words(text)[-(length or 0) :] for text in texts] for texts in by_split(rows, "text")]
