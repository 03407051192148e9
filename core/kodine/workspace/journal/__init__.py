"""What each run changed, kept so that it can be reviewed and undone."""
