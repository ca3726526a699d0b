"""Reading the user's own instructions and skills against history."""
