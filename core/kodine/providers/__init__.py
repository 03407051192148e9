"""Model clients. They know tool schemas and never run a tool."""
