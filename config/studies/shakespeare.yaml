# Do depth and a longer window help to predict Shakespeare's next character? Every run has the same
# budget of parameters and reads the text equally often. See docs/language-models.md.
name: shakespeare
task: {kind: text, path: ../../data/text/tinyshakespeare_input.txt}
lengths: [16, 64]
seeds: 4
architectures:
  one-layer: {cell: lstm, budget: 210000, gate_bias: -1}
  two-layers: {cell: lstm, budget: 210000, gate_bias: -1, layers: 2}
training: {epochs: 4, learning_rate: 0.02}
verdicts: {lengths: [64]}  # four seeds can settle one comparison
