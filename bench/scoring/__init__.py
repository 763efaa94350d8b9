"""Pure functions from records and events to a manifest: no path, and no clock."""
