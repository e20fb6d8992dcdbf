"""The views of the Improve page."""
