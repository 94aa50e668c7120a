"""Tag every word of a sentence: parts of speech, or spans such as named entities."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pyarrow as pa

from kapi_core.engine.data import Examples, Metric, Predictions, Shape
from kapi_core.errors import KapiError
from kapi_core.readers.tagged import TaggedFile, read_tagged
from kapi_core.tasks.confusions import confusions
from kapi_core.tasks.labels import ACCURACY_OF_ALL, Labels, best_constant, share_equal
from kapi_core.tasks.spans import SPAN_TAG, span_f1, spans
from kapi_core.tasks.spelling import for_grammar
from kapi_core.tasks.splitting import Column, SplitFiles, by_split, overlap
from kapi_core.tasks.task import SPLITS, Baseline, Problem, Rows
from kapi_core.tasks.vocabulary import Vocabulary, count_unseen

if TYPE_CHECKING:
    import pandas as pd

    from kapi_core.model import Model

BySentence = Sequence[Sequence[str]]
_UPOS, _MISC = 4, 10  # CoNLL-U's fields, from 1


class Tagging(SplitFiles):
    column: Column | None = None

    reads_tokens: ClassVar[bool | None] = True

    def rows(self, length: int | None) -> Rows:
        files = {key: read_tagged(path, column=self.column) for key, path in self.files().items()}
        sentences = [sentence for file in files.values() for sentence in file.sentences]
        table = {
            "split": self.splits({key: [""] * len(file.sentences) for key, file in files.items()}),
            "words": [sentence.words for sentence in sentences],
            "tags": [sentence.tags for sentence in sentences],
        }
        first = next(iter(files.values()))
        for key, file in files.items():
            _refuse_stray_tags(self.files()[key], file, first.has_spans)
        # Where predictions go in a CoNLL-U file.
        field = (
            first.position + 1 if first.format == "conllu" else _MISC if first.has_spans else _UPOS
        )
        return Rows(pa.table(table), {"has_spans": first.has_spans, "field": field})

    def problem(self, rows: Rows, length: int | None) -> Problem:
        sentences, tags = by_split(rows, "words"), by_split(rows, "tags")
        labels = Labels.of(list(map(_flat, tags)), [self.file_of(split) for split in SPLITS])
        vocabulary = Vocabulary.of(sentences[0], for_grammar)
        train, validation, test = (
            Examples(vocabulary.encode(own), labels.numbers(_flat(truths)))
            for own, truths in zip(sentences, tags, strict=True)
        )
        metric = ACCURACY_OF_ALL
        if rows.about["has_spans"]:
            metric = Metric("span_f1", partial(_span_f1, labels))
            for split, own in zip(SPLITS, tags, strict=True):
                if not any(map(spans, own)):
                    raise KapiError(f"{self.file_of(split)}: no {split} sentence has a span")
        notes = {
            "test words": len(test.inputs.values),
            "unseen words": count_unseen(test.inputs),
            "unseen labels": int(np.count_nonzero(np.asarray(test.targets) < 0)),
            **overlap(*([tuple(each) for each in own] for own in sentences[::2])),
        }
        shape = Shape(vocabulary.size, len(labels.known), "softmax", vocabulary.width, True)
        codec = {"labels": labels.known, "field": rows.about["field"], **vocabulary.codec}
        return Problem(train, validation, test, shape, metric, codec, notes)

    def baselines(self, rows: Rows, problem: Problem, length: int | None) -> list[Baseline]:
        sentences, tags = by_split(rows, "words"), by_split(rows, "tags")
        score = span_f1 if rows.about["has_spans"] else _accuracy
        whole = self.for_baseline(*sentences[:2]), self.for_baseline(*tags[:2])
        commonest = Baseline(
            "commonest tag",
            score(tags[2], commonest_tags(*whole, sentences[2])),
            score(tags[1], commonest_tags(sentences[0], tags[0], sentences[1])),
            len(set(_flat(whole[0]))),
        )
        if rows.about["has_spans"]:
            return [commonest]
        return [best_constant("majority", *map(_flat, tags)), commonest]

    def showcase(self, model: "Model", rows: Rows, problem: Problem) -> dict[str, "pd.DataFrame"]:
        predicted = [problem.codec["labels"][n] for n in model.evaluate(problem.test).outputs]
        return {"confusions": confusions(_flat(by_split(rows, "tags")[2]), predicted)}


def commonest_tags(known: BySentence, tags: BySentence, new: BySentence) -> list[list[str]]:
    """Each word's commonest tag, or the commonest of all. Of equals, the one met first."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for word, tag in zip(_flat(known), _flat(tags), strict=True):
        counts[word][tag] += 1
    usual = {word: own.most_common(1)[0][0] for word, own in counts.items()}
    overall = Counter(_flat(tags)).most_common(1)[0][0]
    return [[usual.get(word, overall) for word in sentence] for sentence in new]


def _refuse_stray_tags(path: Path, file: TaggedFile, has_spans: bool) -> None:
    """One mistyped tag among spans would silently turn span F1 into accuracy."""
    tagged = [
        pair for each in file.sentences for pair in zip(each.lines, each.tags or (), strict=True)
    ]
    strays = [(line, tag) for line, tag in tagged if not SPAN_TAG.fullmatch(tag)]
    mostly_spans = len(strays) < len(tagged) / 10 and any(tag[1:2] == "-" for _, tag in tagged)
    if strays and (has_spans or mostly_spans):
        line, tag = strays[0]
        raise KapiError(
            f"{path}, line {line}: the tag '{tag}' marks no span as the others do (B-PER, I-PER, O)"
        )


def _flat(sentences: BySentence) -> list[str]:
    return list(chain.from_iterable(sentences))


def _accuracy(truths: BySentence, predictions: BySentence) -> float:
    return share_equal(_flat(truths), _flat(predictions))


def _span_f1(labels: Labels, predictions: Predictions, examples: Examples) -> float:
    def by_sentence(numbers: np.ndarray) -> BySentence:
        names = iter(labels.names(numbers))
        return [list(islice(names, length)) for length in examples.inputs.lengths.tolist()]

    return span_f1(by_sentence(np.asarray(examples.targets)), by_sentence(predictions.outputs))
