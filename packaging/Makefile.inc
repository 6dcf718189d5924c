# The installed manual, the module file, and Debian packages.
EXTRA_DIST += %D%/debian

# In the source tree's layout, so that the links between the pages work.
nobase_doc_DATA = README.md CHANGELOG.md bindings/README.md \
    $(wildcard $(addprefix $(srcdir)/,docs/* examples/*.c examples/components/*/*.c \
    examples/components/*/Makefile examples/components/*/*.a[cm] examples/components/*/*.txt))

# The module command takes the version from the file's name.
modulefiledir = $(datadir)/modulefiles/weft
modulefile_DATA = modulefiles/$(VERSION)
CLEANFILES += $(modulefile_DATA)
$(modulefile_DATA): modulefile
	$(AM_V_GEN)$(MKDIR_P) modulefiles && cp modulefile $@

# An installation can move, so the packages hold this build and nothing is compiled again.
PACKAGED_FOLDERS = $(bindir) $(libdir) $(includedir) $(sysconfdir) $(datadir) $(mandir) $(docdir)
.PHONY: deb
deb: all
	@test '$(PACKAGED_FOLDERS:$(prefix)/%=%)' = 'bin lib include etc share share/man share/doc/weft' || \
	    { echo "make deb needs a build that sets no folder but --prefix" >&2; exit 1; }
	@dpkg-checkbuilddeps $(srcdir)/%D%/debian/control
	rm -rf deb && $(MKDIR_P) deb/tree
	$(MAKE) --silent install DESTDIR='$(abs_builddir)/deb/tree/staged' >/dev/null
	mv 'deb/tree/staged$(prefix)' deb/tree/installation
	cp -R $(srcdir)/%D%/debian deb/tree && chmod -R u+w deb/tree/debian
	sed "s/@VERSION[@]/$(VERSION)/; s/@DATE[@]/$$(date -R)/" $(srcdir)/%D%/debian/changelog.in \
	    >deb/tree/debian/changelog
	cd deb/tree && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign
	rm -rf deb/tree
