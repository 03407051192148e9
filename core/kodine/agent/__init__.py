"""The agent loop, its conversations, and the tools that start agents."""
