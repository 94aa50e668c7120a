"""Statistics over the scores table: who is better, who solves the task, and how far back."""
