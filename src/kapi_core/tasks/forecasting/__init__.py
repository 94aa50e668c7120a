"""The parts of the `forecast` task: time grid, encoding, windows and baselines. Internal."""
