"""Agent traces."""
