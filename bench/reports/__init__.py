"""Each result as blocks, one module a subject; and blocks as HTML and Markdown."""
