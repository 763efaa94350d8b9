"""From a record to its result. Nothing here starts a system or opens a connection."""
