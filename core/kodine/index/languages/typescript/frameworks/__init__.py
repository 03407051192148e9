"""What React, Express and the test runners add to the rules of the language."""
