"""Online learners with proven bounds. An online learner has `predict_one(x)` and `learn_one(x, y)`."""
