"""`labelwise serve`: a saved model behind HTTP."""
