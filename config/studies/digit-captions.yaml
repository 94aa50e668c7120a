# Write a Turkish caption for an image of 8 x 8 pixels. See docs/text-tasks.md.
name: digit-captions
task: {kind: captions, path: ../../data/captions/digits.csv, target: caption}
seeds: 5
architectures:
  lstm: {cell: lstm, hidden: 64, dropout: 0.3}
