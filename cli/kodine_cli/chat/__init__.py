"""`kodine chat`: a full-screen conversation, drawn from the core's events."""
