"""What a prediction costs.

Wherever a loss is asked for, give a name, one of these objects, or a function `loss(Y_true, Y_pred)` from two
rows x labels arrays to one value in [0, 1] per row.
"""

from labelwise.losses.label_sets import Costs, FBeta
from labelwise.losses.real import Lp

__all__ = ["Costs", "FBeta", "Lp"]
