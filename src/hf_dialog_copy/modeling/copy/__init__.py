"""The gates and each source's attention: states and ids in, shares out."""
