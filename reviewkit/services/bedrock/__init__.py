"""Bedrock evaluation jobs: from a rubric to a job, and from its output to ratings."""

from reviewkit.services.bedrock.following import advance

__all__ = ["advance"]
