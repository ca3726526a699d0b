"""What a session tells the user of their own words, and the requests that they type there."""
