"""Running cases: in this process, in workers, on Dask or on another stack."""
