"""Task files for folders that were written for OpenEvolve or ShinkaEvolve. Nothing in such a folder is run."""
