# Each component is components/FRAMEWORK_NAME.la, built from components/FRAMEWORK/NAME/.
componentdir = $(libdir)/weft
component_LTLIBRARIES =
COMPONENT_LDFLAGS = -module -avoid-version -Wl,-z,now -Wl,-Bsymbolic -Wl,-rpath,'$$ORIGIN/..'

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
