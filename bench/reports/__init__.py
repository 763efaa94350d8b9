"""Results as blocks, and blocks as HTML and Markdown."""
