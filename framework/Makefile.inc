# libweft: everything but the MPI_ names.
lib_LTLIBRARIES += libweft.la
libweft_la_SOURCES =
libweft_la_LIBADD = -lltdl
libweft_la_LDFLAGS = $(LIBRARY_LDFLAGS) -version-info 1 -Wl,-Bsymbolic-functions -Wl,-z,nodelete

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
