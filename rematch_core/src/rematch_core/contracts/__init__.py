"""What plugins implement, and the values that they are given."""
