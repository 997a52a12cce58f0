"""How a simulation's designs fall into groups. The planner splits jobs between groups."""

#: Two groups of two designs: the fewest that give a bias and its standard error.
MIN_DESIGNS = 4


def design_groups(designs: int, fixed_tasks: bool) -> list[range]:
    """Return the designs' numbers in groups. The last group takes those that are left over.

    The designs of a group share their tasks, which is what lets it estimate the bias. Random tasks
    change from pair to pair. For fixed tasks, larger groups give a better estimate at no cost, as
    long as enough groups remain for a standard error.
    """
    size = 5 if fixed_tasks and designs >= 50 else 2
    *starts, last = range(0, designs - size + 1, size)
    return [*(range(start, start + size) for start in starts), range(last, designs)]
