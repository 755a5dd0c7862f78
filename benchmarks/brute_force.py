"""The definitions of the dimensions, transcribed with no shortcut. The tests check the searches against these too."""

from itertools import combinations, product


def largest(table, shatters):
    """Shattering passes to subsets, so the first size that fails ends the search."""
    d = 0
    while any(
        shatters({tuple(row[x] for x in S) for row in table}, d + 1) for S in combinations(range(len(table[0])), d + 1)
    ):
        d += 1
    return d


def values(patterns, d):
    return [sorted({pattern[at] for pattern in patterns}) for at in range(d)]


def natarajan(patterns, d):
    choices = product(*(combinations(labels, 2) for labels in values(patterns, d)))
    return any(all(corner in patterns for corner in product(*pairs)) for pairs in choices)


def graph(patterns, d):
    return any(
        len({tuple(a == b for a, b in zip(pattern, pivot, strict=True)) for pattern in patterns}) == 2**d
        for pivot in product(*values(patterns, d))
    )


def ds(patterns, d):
    def has_neighbour(p, at):
        return any(q[at] != p[at] and q[:at] + q[at + 1 :] == p[:at] + p[at + 1 :] for q in patterns)

    kept = {p for p in patterns if all(has_neighbour(p, at) for at in range(d))}
    return bool(kept) and (kept == patterns or ds(kept, d))


def fat(gamma, levels):
    def shatters(patterns, d):
        return any(
            all(
                any(all(s * (v - r) >= gamma for s, v, r in zip(signs, p, thresholds, strict=True)) for p in patterns)
                for signs in product((-1, 1), repeat=d)
            )
            for thresholds in product(levels, repeat=d)
        )

    return shatters


def littlestone(table):
    def has_tree(rows, depth):
        return bool(rows) and (
            depth == 0
            or any(
                sum(has_tree([row for row in rows if row[x] == y], depth - 1) for y in {row[x] for row in rows}) >= 2
                for x in range(len(table[0]))
            )
        )

    return next(depth for depth in range(len(table[0]) + 1) if not has_tree(table, depth + 1))


def dual_helly(table):
    """Every set of examples is extended for as long as it is realisable."""
    examples = list(product(range(len(table[0])), sorted({label for row in table for label in row})))

    def realisable(sample):
        return any(all(row[x] == y for x, y in sample) for row in table)

    def largest_beyond(sample, start):
        if not realisable(sample):
            return len(sample) if all(map(realisable, combinations(sample, len(sample) - 1))) else 0
        return max((largest_beyond((*sample, examples[at]), at + 1) for at in range(start, len(examples))), default=0)

    return largest_beyond((), 0)


DEFINITIONS = {
    "vc": lambda table: largest(table, lambda patterns, d: len(patterns) == 2**d),
    "natarajan": lambda table: largest(table, natarajan),
    "graph": lambda table: largest(table, graph),
    "ds": lambda table: largest(table, ds),
    "littlestone": littlestone,
    "dual_helly": dual_helly,
}
