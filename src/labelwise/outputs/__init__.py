"""What a model learns and gives: labels, targets, scores and answers."""
