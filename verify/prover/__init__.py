"""The proof rules. They know words and polynomials, and no instruction set."""
