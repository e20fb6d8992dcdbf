"""Evaluating a retriever: its labels, its rankings, and calls to a knowledge base."""
