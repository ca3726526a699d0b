"""The live path.

Nothing here imports pydantic or opens the database, and no failure here reaches the agent.
"""
