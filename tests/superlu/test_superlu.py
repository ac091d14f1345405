"""Runs programs for SuperLU_DIST with libilium_superlu preloaded, and judges them by SuperLU's own
numeric phase, entry by entry. Starting MPI is slow, so each run takes several matrices."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

from superlu.runs import Launch, read_records, write_problem

BUILD = Path(os.environ["ILIUM_BUILD"])
EMULATOR = {"LD_LIBRARY_PATH": str(BUILD / "lib/emulator")}
PLAIN = ["matching=0", "scaling=0", "natural=1"]


def launch(ranks, with_ilium=True, disguise=None, **variables):
    if disguise:
        both = f"{BUILD}/lib/libilium_superlu.so:{BUILD}/lib/libsuperlu_disguise.so"
        variables |= {"LD_PRELOAD": both, "DISGUISE": disguise}
    threads = 2 if ranks == 1 and with_ilium else 1
    return Launch(BUILD, ranks, threads, with_ilium, [os.environ["ILIUM_MPIEXEC"]], variables)


def run(how, steps, is_complex=False):
    result = how.run(is_complex, steps, 300)
    assert result.returncode == 0, result.stdout + result.stderr
    return read_records(result.stdout), result.stderr


def with_values(pattern, seed, is_complex):
    """Random entries under a dominant diagonal."""
    random = np.random.default_rng(seed)
    a = sp.csr_matrix(pattern, dtype=complex if is_complex else float)
    a.data[:] = random.uniform(-1, 1, a.nnz)
    if is_complex:
        a.data += 1j * random.uniform(-1, 1, a.nnz)
    return sp.csr_matrix(a + sp.diags(np.ravel(abs(a).sum(axis=1)) + 1))


def cube(side):
    line = sp.diags([1.0, 1.0], [-1, 1], shape=(side, side))
    return sp.kronsum(sp.kronsum(line, line), line)


def solved_cases(folder, is_complex, side):
    """Each is a list of steps that ends with a factorization."""

    def file(name, a):
        return write_problem(folder / name, a)

    grid = with_values(cube(side), 1, is_complex)
    holed = with_values(cube(side), 3, is_complex)
    holed.data[(np.arange(holed.nnz) % 3 == 0) & (abs(holed.data) < 1)] = 0
    lopsided = with_values(sp.random(300, 300, 0.007, random_state=4), 4, is_complex)
    # The pivots in the corner are ε and 0, above entries that pivoting would prefer.
    corner = np.array([[1e-12, 0, 1, 1], [0, 0, 1, -1], [1, 1, 1, 0], [1, -1, 0, 1]])
    needy = sp.block_diag([corner, with_values(cube(3), 5, is_complex)])
    return [
        ["matching=0", f"matrix={file('grid', grid)}"],
        [f"values={file('new', with_values(cube(side), 2, is_complex))}"],
        [f"values={file('holed', holed)}"],
        [f"matrix={file('lopsided', lopsided)}"],
        [*PLAIN, f"matrix={file('huge', 1e200 * lopsided)}"],
        [f"matrix={file('diagonal', with_values(sp.eye(9), 6, is_complex))}"],
        ["tiny=1", f"matrix={file('needy', needy)}"],
    ]


def run_cases(how, cases, stem, is_complex):
    steps = [step for k, case in enumerate(cases) for step in (*case, f"keep={stem}{k}")]
    records, _ = run(how, steps, is_complex)
    assert len(records) == len(cases)
    for k, record in enumerate(records):
        files = [f"{stem}{k}.{rank}" for rank in range(how.ranks)]
        record["numbers"] = np.concatenate([np.fromfile(name) for name in files])
    return records


def assert_same(records, expected, device):
    for record, own in zip(records, expected, strict=True):
        assert record["device"] == device
        assert "device" not in own
        assert (record["info"], record["tiny"]) == (own["info"], own["tiny"])
        assert record["error"] < 1e-15
        # A replaced pivot is 6e-8 of the norm, and what follows it cancels as many digits.
        tolerance = 1e-7 if own["tiny"] else 1e-11
        sizes = abs(own["numbers"])
        floor = 1e-3 * np.where(sizes > 1e100, sizes.max(), 1)
        assert np.all(abs(record["numbers"] - own["numbers"]) <= tolerance * (sizes + floor))
    assert records[0]["operations"] == pytest.approx(expected[0]["operations"], rel=0.01)
    assert records[-1]["tiny"] == 2


@pytest.mark.parametrize(("ranks", "is_complex"), [(1, True), (4, False)])
def test_the_factors_and_counts_are_superlus(tmp_path, ranks, is_complex):
    cases = solved_cases(tmp_path, is_complex, 9)
    expected = run_cases(launch(ranks, False), cases, tmp_path / "own", is_complex)
    both = [["ilium=device=cpu"] + cases[0], *cases[1:]]
    both += [["ilium=device=gpu", "tiny=0", "scaling=1", "natural=0"] + cases[0], *cases[1:]]
    records = run_cases(launch(ranks, **EMULATOR), both, tmp_path / "ilium", is_complex)
    assert_same(records[: len(cases)], expected, "cpu")
    assert_same(records[len(cases) :], expected, "gpu")


def test_factors_of_several_chunks_reach_two_machines(tmp_path):
    case = ["matching=0", f"matrix={write_problem(tmp_path / 'a', with_values(cube(26), 1, True))}"]
    (own,) = run_cases(launch(4, False), [case], tmp_path / "own", True)
    how = launch(4, disguise="machines", ILIUM_SUPERLU="device=cpu")
    (record,) = run_cases(how, [case], tmp_path / "ilium", True)
    assert record["device"] == "cpu"
    assert own["numbers"].nbytes > 3 * 2**24
    np.testing.assert_allclose(record["numbers"], own["numbers"], rtol=0, atol=1e-12)


@pytest.mark.parametrize(("ranks", "is_complex"), [(1, False), (4, True)])
def test_info_names_the_zero_pivot(tmp_path, ranks, is_complex):
    one = 1 + 0j if is_complex else 1.0
    a = sp.block_diag([sp.eye(5), one * np.array([[2, 4], [1, 2]]), sp.eye(3)])
    steps = [*PLAIN, f"matrix={write_problem(tmp_path / 'a', a)}"]
    both = ["ilium=device=cpu", *steps, "ilium=device=gpu", *steps]
    records, _ = run(launch(ranks, **EMULATOR), both, is_complex)
    assert [(record["device"], record["info"], record["tiny"]) for record in records] == [
        ("cpu", 7, 0),
        ("gpu", 7, 0),
    ]


def test_settings_work_or_are_refused_by_name(tmp_path):
    path = write_problem(tmp_path / "a", with_values(cube(10), 1, False))
    settings = ["", ",schedule=single", ",device_memory=1700K", ",device_memory=20K", ",method=lu"]
    steps = [s for more in settings for s in (f"ilium=device=gpu{more}", f"matrix={path}")]
    records, messages = run(launch(1, **EMULATOR), ["matching=0", *steps])
    batched, single, overflowing, declined, refused = records
    assert single["launches"] == single["tasks"] > 10 * batched["launches"]
    assert overflowing["device"] == "gpu"
    assert "device" not in declined
    assert "SuperLU_DIST factors this matrix itself" in messages
    assert all(record["info"] == 0 and record["error"] < 1e-15 for record in records[:-1])
    assert refused["info"] < 0
    assert "cannot hold 'method'" in messages


@pytest.mark.parametrize("disguise", ["version", "wide"])
def test_another_superlu_is_refused_with_its_blocks_untouched(tmp_path, disguise):
    a = with_values(cube(3), 1, False)
    steps = [*PLAIN, f"matrix={write_problem(tmp_path / 'a', a)}", f"keep={tmp_path}/kept"]
    (record,), messages = run(launch(1, disguise=disguise), steps)
    assert record["info"] < 0
    assert "was built for SuperLU_DIST" in messages
    blocks = np.fromfile(tmp_path / "kept.0")[a.shape[0] :]
    assert sorted(blocks[blocks != 0]) == sorted(a.data)


@pytest.mark.skipif(not (BUILD / "bin/petsc_program").exists(), reason="no PETSc")
def test_a_petsc_program_refactors_through_it():
    options = "-ksp_type preonly -pc_type lu -pc_factor_mat_solver_type superlu_dist"
    options += " -mat_superlu_dist_printstat -mat_superlu_dist_statprint"  # by PETSc's version
    command = launch(4).command(BUILD / "bin/petsc_program", options.split())
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    residuals = re.findall(r"^outcome CONVERGED\w+ (\S+)$", result.stdout, re.MULTILINE)
    assert result.stdout.count("Ilium: device cpu") >= 2, result.stdout + result.stderr
    assert residuals
    assert all(float(residual) < 1e-10 for residual in residuals)
