"""Flags the prompts that correct the agent, without a model."""
