# Which of nine speakers said it? Twelve channels, 7 to 29 steps. See docs/data.md.
name: japanese-vowels
task:
  kind: series
  train: ../../data/series/JapaneseVowels_TRAIN.ts
  test: ../../data/series/JapaneseVowels_TEST.ts
seeds: 5
architectures:
  bilstm32: {cell: lstm, hidden: 32, bidirectional: true}
