"""One choice of eigenvectors, whichever LAPACK returns. Simulation draws its designs in them."""

import torch
from torch import Tensor

from feature_transfer.model.draws import stream


def canonical(vectors: Tensor, ties: list[slice]) -> Tensor:
    """Fix each column's sign, and the basis within each tie, against fixed reference directions."""
    count = max((run.stop - run.start for run in ties), default=1)
    reference = stream(0, "reference").standard_normal((count, len(vectors)))
    directions = torch.from_numpy(reference).to(vectors.device).T
    vectors = torch.where(directions[:, 0] @ vectors < 0, -vectors, vectors)
    for run in ties:
        block = vectors[:, run]
        rotation, triangle = torch.linalg.qr(block.T @ directions[:, : block.shape[1]])
        vectors[:, run] = block @ (rotation * triangle.diagonal().sign())
    return vectors
