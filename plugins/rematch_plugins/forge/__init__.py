"""Importing a folder of generated or published skills."""
