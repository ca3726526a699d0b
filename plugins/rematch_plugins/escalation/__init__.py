"""A lesson that is ignored gets enforced or reworded, not forgotten."""
