"""Relevance labels."""
