"""What is asked: the typed study and how it is read. Internal."""
