# The lesson on gate units: a plain network, a wider one, and a gated one of about the wider's size.
name: lesson
task: {kind: meter, periods: 12}
lengths: [2, 4, 8, 12]
seeds: [20260229, 20260230]
architectures:
  plain6: {cell: plain, hidden: 6}
  plain9: {cell: plain, hidden: 9}
  gated6: {cell: gated, hidden: 6}
training: {protocol: lesson, epochs: 30, learning_rate: 0.05, twins: 3}
