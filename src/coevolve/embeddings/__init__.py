"""Embedding models, and the settings that govern them. `factory.open_embedder` builds every embedder."""
