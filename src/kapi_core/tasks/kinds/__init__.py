"""One file for each `task.kind`, named after it."""
