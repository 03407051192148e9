"""Sign-ins to Azure, Bedrock and Vertex."""
