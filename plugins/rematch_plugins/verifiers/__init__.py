"""Judges of a rollout: a command, a JUnit report, and a mistake that must not recur."""
