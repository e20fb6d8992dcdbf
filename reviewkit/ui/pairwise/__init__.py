"""The views of the Pairwise page."""
