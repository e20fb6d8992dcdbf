"""The views of the Rubrics page."""
