"""What one job computes, from settings and a problem to a row of results. Internal."""
