"""Parameter values that many families share."""

import torch

INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
WIDE_INTEGERS = [torch.int32, torch.int64]

# The rank-4 default of most families. No two sizes are equal, so a swapped axis shows.
IMAGE = (2, 3, 4, 5)

RANKS = [(), (7,), (3, 5), (2, 3, 5), (2, 1, 3, 2, 4), (2, 1, 2, 3, 1, 2)]

# One less and one more than the lanes of common vector units, where tail handling goes wrong.
VECTOR_EDGES = [(1,), (15,), (17,), (63,), (65,)]

# Each operand in turn is the smaller one, then both stretch.
BROADCASTS = [
    ((2, 3, 4), (4,)),
    ((3, 1), (2, 3, 4)),
    ((2, 1, 4), (1, 3, 1)),
    ((), (3, 4)),
    ((3, 4), ()),
]
