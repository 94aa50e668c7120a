"""One file per cell: its equations, its step and its backward step. Internal."""
