"""The views of the Rounds page."""
