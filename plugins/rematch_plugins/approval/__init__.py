"""The digest, and approving or declining what waits in it."""
