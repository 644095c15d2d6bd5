# make install [PREFIX=/usr/local] [DESTDIR=stage]      and the same for uninstall; docs/installing.md has the rest
# make deb                                              $(BUILD)/ergd_VERSION_ARCH.deb
# make test-install                                     tries both, and programs in C, C++ and Fortran against them

PREFIX ?= /usr/local
BINDIR = $(PREFIX)/bin
LIBDIR = $(PREFIX)/lib
SYSTEM_PREFIX = $(filter /usr /usr/local,$(abspath $(PREFIX)))
SYSCONFDIR = $(if $(SYSTEM_PREFIX),,$(PREFIX))/etc
LDCONFIG = $(if $(DESTDIR),,$(if $(SYSTEM_PREFIX),ldconfig))

INSTALLER = $(foreach name,BUILD DESTDIR PREFIX BINDIR LIBDIR SYSCONFDIR VERSION SONAME LIBERG_LIBS,\
    $(name)=$(call quote,$($(name)))) packaging/installer
REFRESH_LOADER = $(if $(LDCONFIG),$(LDCONFIG) || echo 'Run ldconfig as root.' >&2)

.PHONY: install uninstall deb test-install

# The libraries are linked again, to hold the daemon's path. That is done outside $(BUILD), which is not root's.
install: private WITH_PATH = $(filter-out %/installed.o,$(LIBERG)) "$$made/installed.o"
install: all
	@$(INSTALLER) check
	@made=$$(mktemp -d) && trap 'rm -r "$$made"' EXIT && \
	    $(COMPILE) -DERG_INSTALLED_DAEMON='"$(abspath $(BINDIR))/ergd"' \
	        -c client/lib/installed.c -o "$$made/installed.o" && \
	    $(AR) rcs "$$made/liberg.a" $(WITH_PATH) && \
	    $(LINK_LIBERG) $(WITH_PATH) $(LIBERG_LIBS) -o "$$made/liberg.so" && \
	    $(INSTALLER) install "$$made"
	@$(REFRESH_LOADER)

uninstall:
	@$(INSTALLER) uninstall
	@$(REFRESH_LOADER)

DEB_FOLDER = $(BUILD)
deb: all
	+@work=$$(mktemp -d) && trap 'rm -r "$$work"' EXIT && \
	    $(MAKE) --no-print-directory --silent install DESTDIR="$$work/debian/ergd" PREFIX=/usr BINDIR=/usr/bin \
	        LIBDIR="/usr/lib/$$(dpkg-architecture -qDEB_HOST_MULTIARCH)" SYSCONFDIR=/etc >/dev/null && \
	    packaging/debian/pack "$$work" $(VERSION) $(call quote,$(DEB_FOLDER))

test-install: all
	python3 -B tests/install/run_install_tests.py $(BUILD)
