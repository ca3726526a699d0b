"""Measuring the flagger and the classifier on labelled prompts."""
