# Is a sentence from a film review positive or negative? See docs/text-tasks.md.
name: imdb-sentiment
task: {kind: sentences, path: ../../data/sentences/imdb_labelled.txt}
seeds: 5
architectures:
  # 720 training sentences are memorised within a few epochs unless dropout is heavy.
  gated: {cell: gated, hidden: 32, embedding: 32, bidirectional: true, dropout: 0.7, gate_bias: 3}
training: {epochs: 25}
