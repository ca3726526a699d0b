"""Batch mode: replaying a task, and keeping only what wins twice."""
