# Invent first names, a letter at a time. See docs/language-models.md.
name: names
task: {kind: text, path: ../../data/text/names.txt, lines: true}
seeds: 3
architectures:
  lstm: {cell: lstm, hidden: 128, layers: 2, gate_bias: 0, dropout: 0.3}
training: {steps: 4000, batch_size: 64, learning_rate: 0.01}
