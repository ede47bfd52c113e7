"""Where trials run: local processes, or Dask."""
