"""Cases on Dask workers, against the one ledger of the process that owns the run folder."""
