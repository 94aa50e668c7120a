"""The files under results/, what is out of date, and what the rules call. Internal."""
