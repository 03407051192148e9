"""Outgoing HTTP: the proxy for each address, the trusted certificates, and the clients."""
