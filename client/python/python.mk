# make python          the package as $(BUILD)/python/erg, made of links, for PYTHONPATH
# make test-python     its tests, on each engine; PYTEST="-k ase" passes arguments on
# make test-wheel      builds a wheel, and tries it and `pip install git+file://...` outside the checkout
# make python-bundle   the package and its tests, for another host
# PYTHON names the interpreter.

PYTHON ?= python3
PYTHON_INCLUDE = -isystem '$(shell '$(PYTHON)' -c 'import sysconfig; print(sysconfig.get_path("include"))')'
PACKAGE := $(BUILD)/python/erg
PYTHON_CORE := $(call objects,client/python/core/*.c)

$(PYTHON_CORE): COMPILE += $(PYTHON_INCLUDE)
tidy/client/python/%: TIDY_FLAGS = $(PYTHON_INCLUDE)

# It has its own liberg, which -Bsymbolic keeps apart from any other in the process.
$(PACKAGE)/_core.abi3.so: $(PYTHON_CORE) $(LIBERG)
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-Bsymbolic $^ $(LIBERG_LIBS) -o $@

.PHONY: python wheel-contents test-python test-wheel python-bundle
python: $(PACKAGE)/_core.abi3.so $(BUILD)/bin/erg $(BUILD)/bin/ergd $(HEADERS)
	find $(PACKAGE) -type l -delete
	ln -sr $(wildcard client/python/erg/*.*) $(filter-out $<,$^) $(PACKAGE)

wheel-contents: python
	client/python/carry $(PACKAGE) '$(WHEEL_CONTENTS)'

test-python: python
	PYTHONPATH=$(BUILD)/python $(PYTHON) tests/python/run.py '$(strip $(ENGINES))' $(PYTEST)

test-wheel:
	tests/python/try-wheel $(PYTHON)

python-bundle: python
	tests/python/make-bundle $(BUILD) $(PYTHON)
