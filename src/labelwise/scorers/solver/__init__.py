"""L2-penalised logistic regression for a block of labels at once.

Per label the objective is liblinear's: 0.5 |w|^2 + C sum_i weight_i logloss_i, where the intercept is the last
entry of w and is penalised like the rest. Dual ascent and the quasi-Newton method both stop on a duality gap,
which bounds the distance to the least objective. `elastic_net` has a penalty and a method of its own.
"""
