"""The write, delegate, check and repair loop that every track's model goes through."""
