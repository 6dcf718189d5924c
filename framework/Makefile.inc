# libweft: everything but the MPI_ names.
lib_LTLIBRARIES += libweft.la
libweft_la_SOURCES =
libweft_la_LIBADD = -lltdl
CORE_LDFLAGS = $(LIBRARY_LDFLAGS) -version-info 1 -Wl,-Bsymbolic-functions -Wl,-z,nodelete
libweft_la_LDFLAGS = $(CORE_LDFLAGS) -Wl,--version-script=libweft.map
EXTRA_libweft_la_DEPENDENCIES = libweft.map

# It exports what the installed headers declare, and what the bindings and the installed programs
# use. A component gets only the former.
CORE_USERS = $(subst /,_,$(subst -,_,$(subst .,_, \
    $(lib_LTLIBRARIES) $(COMPAT_FILES) $(bin_PROGRAMS) $(contract_PROGRAMS))))
CORE_USER_OBJECTS = $(foreach user,$(CORE_USERS), \
    $(if $(filter libweft.la,$($(user)_LIBADD) $($(user)_LDADD)),$($(user)_OBJECTS)))
EXTRA_DIST += %D%/exports.sh
CLEANFILES += libweft.i libweft.map
libweft.map: %D%/exports.sh $(weftinclude_HEADERS) $(libweft_la_OBJECTS) $(CORE_USER_OBJECTS)
	$(AM_V_GEN)printf '#include <weft/%s>\n' $(notdir $(weftinclude_HEADERS)) | \
	    $(CC) $(AM_CPPFLAGS) $(CPPFLAGS) -E -dD -P -x c - -o libweft.i
	$(AM_V_at)NM='$(NM)' bash $< libweft.i $(libweft_la_OBJECTS) -- $(CORE_USER_OBJECTS) >$@.new
	$(AM_V_at)mv $@.new $@

weftincludedir = $(includedir)/weft
weftinclude_HEADERS = \
    %D%/include/weft/boot.h \
    %D%/include/weft/btl.h \
    %D%/include/weft/coll.h \
    %D%/include/weft/collectives.h \
    %D%/include/weft/comm.h \
    %D%/include/weft/component.h \
    %D%/include/weft/datatype.h \
    %D%/include/weft/descriptor.h \
    %D%/include/weft/error.h \
    %D%/include/weft/fs.h \
    %D%/include/weft/node.h \
    %D%/include/weft/object.h \
    %D%/include/weft/osc.h \
    %D%/include/weft/peer.h \
    %D%/include/weft/pml.h \
    %D%/include/weft/process.h \
    %D%/include/weft/request.h \
    %D%/include/weft/sharedfp.h \
    %D%/include/weft/table.h \
    %D%/include/weft/tool.h \
    %D%/include/weft/util.h \
    %D%/include/weft/wait.h

include framework/util/Makefile.inc
include framework/mca/Makefile.inc
include framework/object/Makefile.inc
include framework/shmem/Makefile.inc
include framework/progress/Makefile.inc
include framework/proc/Makefile.inc
include framework/datatype/Makefile.inc
include framework/datatype/op/Makefile.inc
include framework/boot/Makefile.inc
include framework/btl/Makefile.inc
include framework/pml/Makefile.inc
include framework/coll/Makefile.inc
include framework/diagnosis/Makefile.inc
include framework/diagnosis/check/Makefile.inc
include framework/diagnosis/deadlock/Makefile.inc
include framework/diagnosis/profile/Makefile.inc
include framework/fs/Makefile.inc
include framework/osc/Makefile.inc
include framework/sharedfp/Makefile.inc
include framework/mpi/comm/Makefile.inc
include framework/mpi/dpm/Makefile.inc
include framework/mpi/errors/Makefile.inc
include framework/mpi/info/Makefile.inc
include framework/mpi/init/Makefile.inc
include framework/mpi/io/Makefile.inc
include framework/mpi/pt2pt/Makefile.inc
include framework/mpi/rma/Makefile.inc
include framework/mpi/tool/Makefile.inc
include framework/mpi/topo/Makefile.inc
