"""What git needs in order to work in the sandbox, and what it is refused there."""
