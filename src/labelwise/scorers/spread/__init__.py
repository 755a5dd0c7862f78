"""How a row's targets spread around their predicted means. It is learned from out-of-fold errors, and gives quantiles.

A row's errors have a scale, and three anchors: a low, a middle and a high quantile. An error's *position* is -1, 0 or 1
at those anchors, and linear between and beyond them. Positions are taken to have one distribution for all rows.
"""
