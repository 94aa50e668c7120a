"""What is learnt: each kind of task with its data, metric and baselines. Internal."""
