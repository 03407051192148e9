"""What `kodine install` writes into a client's settings, and the clients' own packages."""
