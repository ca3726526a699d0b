"""What harness adapters share. Public: an outsider's adapter may import its modules."""
