# Is a day of electricity demand from the cold or the warm half of the year? See docs/data.md.
name: italy-power-demand
task:
  kind: series
  train: ../../data/series/ItalyPowerDemand_TRAIN.ts
  test: ../../data/series/ItalyPowerDemand_TEST.ts
seeds: 5
architectures:
  gated16: {cell: gated, hidden: 16}
