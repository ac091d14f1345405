"""The parts of the benchmark beside cuDSS, which bench/compare.py runs."""
