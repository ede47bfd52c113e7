"""The stages that read English: word senses, decomposition into facts, and the weighing of rival readings."""
