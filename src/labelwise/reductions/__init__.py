"""RST's batch algorithms, wrapped around any scikit-learn learner."""
