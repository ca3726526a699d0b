"""Reading and setting the policy."""
