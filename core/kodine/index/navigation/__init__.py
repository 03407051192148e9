"""The questions that tools ask of the resolver. Answers are plain data that outlive the trees."""
