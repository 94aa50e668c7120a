"""A `predict(model, request)` for each `task.kind` whose models read files, named after it."""
