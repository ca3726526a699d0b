"""Work on skills that people wrote: importing, splitting, improving and auditing them."""
