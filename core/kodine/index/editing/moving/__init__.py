"""Works out the move of a file, a folder or a definition, with all the imports that follow it."""
