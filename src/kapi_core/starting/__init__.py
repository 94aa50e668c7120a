"""`kapi init`: looks at a file, and writes a study for it. Internal."""
