"""The views of the Agents page."""
