"""The one reader of answers and verdicts: find a file's rows, and then the role of each column."""
