"""Evaluating agents: their traces, the tools that they should call, and AgentCore's evaluators."""
