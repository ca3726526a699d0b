"""The model that reads follow-ups and says which are corrections."""
