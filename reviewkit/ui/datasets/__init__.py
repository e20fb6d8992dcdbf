"""The views of the Datasets page."""
