"""How a simulation's designs fall into groups. The planner splits jobs between groups."""

#: Two groups of two designs: the fewest that give a bias and its standard error.
MIN_DESIGNS = 4


def design_groups(designs: int, fixed_tasks: bool) -> list[range]:
    """The designs of a group share their tasks, which is what lets it estimate the bias.

    Random tasks change from pair to pair. For fixed tasks, larger groups give a better estimate
    at no cost, as long as enough groups remain for a standard error.
    """
    size = 5 if fixed_tasks and designs >= 50 else 2
    starts = range(0, designs - size + 1, size)
    return [range(a, designs if a == starts[-1] else a + size) for a in starts]
