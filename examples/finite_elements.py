"""Solves -Δu = f on the unit square, with u = 0 on its edge, by linear elements on triangles."""

import numpy as np
import scipy.sparse
from scipy.spatial import Delaunay

import ilium


def largest_error(side: int) -> float:
    """Against the exact solution u = sin(πx) sin(πy)."""
    points = np.mgrid[0 : side + 1, 0 : side + 1].reshape(2, -1).T / side
    triangles = Delaunay(points).simplices
    exact = np.sin(np.pi * points).prod(axis=1)

    # The gradient of a corner's hat function is the facing edge, turned, over twice the area.
    corners = points[triangles]
    edges = np.roll(corners, 1, axis=1) - np.roll(corners, -1, axis=1)
    areas = np.abs(np.linalg.det(edges[:, :2])) / 2
    elements = edges @ edges.transpose(0, 2, 1) / (4 * areas[:, None, None])
    rows, columns = np.repeat(triangles, 3, axis=1), np.tile(triangles, 3)
    stiffness = scipy.sparse.csr_array((elements.ravel(), (rows.ravel(), columns.ravel())))
    load = 2 * np.pi**2 * exact / side**2

    inner = np.flatnonzero(((points > 0) & (points < 1)).all(axis=1))
    u = ilium.spsolve(stiffness[inner][:, inner], load[inner])
    return float(np.abs(u - exact[inner]).max())


if __name__ == "__main__":
    errors = np.array([largest_error(side) for side in (16, 32, 64)])
    orders = np.log2(errors[:-1] / errors[1:])
    print(f"errors {errors}, of order {orders.round(2)}")
    assert np.allclose(orders, 2, atol=0.05)
