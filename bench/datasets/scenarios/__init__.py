"""Generated histories of long-running work, with exact ground truth. Each domain is a data file."""
