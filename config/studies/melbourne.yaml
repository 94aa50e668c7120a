# Tomorrow's lowest temperature in Melbourne: how many days of history help? See docs/forecast.md.
name: melbourne
task:
  kind: forecast
  path: ../../data/forecast/daily-min-temperatures.csv
  time: Date
  target: Temp
lengths: [1, 7, 30]
seeds: 5
architectures:
  lstm16: {cell: lstm, hidden: 16}
