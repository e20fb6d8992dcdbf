"""Sampling and agreement mathematics: pure functions from tables of ratings to figures."""
