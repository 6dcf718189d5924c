# Each component is components/FRAMEWORK_NAME.la, built from components/FRAMEWORK/NAME/.
componentdir = $(libdir)/weft
component_LTLIBRARIES =
# Every job loads most of these files, and two segments are quicker to map than four. The run path
# finds the common libraries; libweft.so is always loaded before a component.
COMMON_LDFLAGS = -avoid-version -Wl,-z,now,-z,noseparate-code -Wl,-Bsymbolic -Wl,-rpath,'$$ORIGIN'
COMPONENT_LDFLAGS = -module $(COMMON_LDFLAGS) $(NAME_LIBC)

include components/common/pmi1/Makefile.inc
include components/common/net/Makefile.inc
include components/common/ofi/Makefile.inc
include components/common/ucx/Makefile.inc
include components/boot/Makefile.inc
include components/pml/Makefile.inc
include components/btl/Makefile.inc
include components/coll/Makefile.inc
include components/osc/Makefile.inc
include components/fs/Makefile.inc
include components/sharedfp/Makefile.inc
