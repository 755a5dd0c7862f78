"""The exact online algorithms, around any learner that has `predict_one(x)` and `learn_one(x, y)`."""
