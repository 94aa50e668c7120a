# Does reading both ways help to tag parts of speech, at an equal budget? See docs/text-tasks.md.
name: turkish-tagging
task:
  kind: tagging
  train: ../../data/tagging/tr_atis-ud-train.head12164.conllu
  validation: ../../data/tagging/tr_atis-ud-dev.conllu
  test: ../../data/tagging/tr_atis-ud-test.conllu
  column: upos
seeds: 20
architectures:
  one-way: {cell: lstm, budget: 110000, embedding: 32, dropout: 0.5}
  both-ways: {cell: lstm, budget: 110000, embedding: 32, dropout: 0.5, bidirectional: true}
