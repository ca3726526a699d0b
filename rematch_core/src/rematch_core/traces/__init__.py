"""What happened in a session: its records, their files, and matching them."""
