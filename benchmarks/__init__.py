"""Speed, memory and calibration, measured apart from the tests. `make benchmark` runs them all."""
