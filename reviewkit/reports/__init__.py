"""Sentences, tables and charts made from result values."""
