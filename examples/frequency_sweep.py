"""Drives a damped square membrane at many frequencies: (K + iωC - ω²M) u = f, of one pattern."""

import numpy as np
import scipy.sparse as sp

import ilium

SIDE, DAMPING = 40, 0.1

if __name__ == "__main__":
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(SIDE, SIDE)) * (SIDE + 1) ** 2
    stiffness, mass = sp.kronsum(line, line), sp.eye(SIDE**2)
    force = np.ones(SIDE**2)

    frequencies, amplitudes = np.linspace(3, 6, 61), []
    solver = ilium.Solver(stiffness.astype(complex))
    for omega in frequencies:
        solver.refactor(stiffness + (1j * omega * DAMPING - omega**2) * mass)
        amplitudes.append(np.abs(solver.solve(force)).max())

    resonance = frequencies[np.argmax(amplitudes)]
    print(f"resonance at {resonance:.2f}, by {solver.statistics['method']}; π√2 is 4.44")
    assert abs(resonance - np.pi * np.sqrt(2)) < 0.05
