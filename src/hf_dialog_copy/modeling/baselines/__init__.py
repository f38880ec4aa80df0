"""The systems that the two papers compare with. docs/papers.md describes them."""
