"""Field arithmetic on words: the algebra of each operation, with its bounds."""
