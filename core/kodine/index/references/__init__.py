"""What each word of a file refers to: worked out once, stored, and checked against its inputs."""
