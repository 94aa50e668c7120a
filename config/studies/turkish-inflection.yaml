# Inflect a Turkish word, "ön" and N;DAT;PL;PSS3P to "önlerine", with attention and without.
# Each has the cell and settings that did best on validation data.
# See docs/text-tasks.md.
name: turkish-inflection
task:
  kind: pairs
  train: ../../data/pairs/turkish-train-medium
  validation: ../../data/pairs/turkish-dev
  test: ../../data/pairs/turkish-test
  source: [1, 3]
  target: 2
seeds: 4
architectures:
  attention:
    {cell: lstm, budget: 200000, embedding: 32, bidirectional: true, dropout: 0.3, attention: true}
  no-attention:
    {cell: gated, budget: 200000, embedding: 64, bidirectional: true, dropout: 0.2, gate_bias: 2}
