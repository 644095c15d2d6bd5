# Checks against real other programs. Each ends with the line "N passed, M failed".
# make test-ipi      needs PyPI's ipi and openmm for $(PYTHON), and i-pi on the PATH
# make test-slurm    needs root, two cores and Debian's slurmctld, slurmd, slurm-client, munge and iproute2

PYTHON ?= python3

.PHONY: test-ipi test-slurm
test-ipi: $(BUILD)/bin/erg $(BUILD)/bin/ergd
	PYTHONPATH=bench $(PYTHON) -B tests/real_ipi.py $(BUILD)

test-slurm: $(BUILD)/bin/erg $(BUILD)/bin/ergd
	tests/slurm $(BUILD)
