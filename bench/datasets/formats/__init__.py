"""The formats of datasets. A new one is a module here and an entry in `FORMATS`."""
