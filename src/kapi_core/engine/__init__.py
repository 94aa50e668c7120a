"""Networks, their gradients and their training. Internal; it knows no task by name."""
