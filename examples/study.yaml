# A cell and a task of one's own; see docs/extending.md.
name: my-cell
task: {kind: "my_task.py:SameEnds", symbols: 3}
lengths: [5, 20]
seeds: 6
architectures:
  mine: {cell: "my_cell.py:MyCell", budget: 600}
  gated: {cell: gated, budget: 600}
