# make test-docs [DOCS="README poses"]    runs the manual's examples; needs PyPI's pynng for $(PYTHON)

PYTHON ?= python3

.PHONY: test-docs
test-docs: all
	CC='$(CC)' $(PYTHON) -B tests/docs/run_docs_tests.py $(BUILD) $(DOCS)
