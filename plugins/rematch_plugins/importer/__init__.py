"""Importing the hosts' histories."""
