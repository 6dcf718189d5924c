include tests/mpi/messages/Makefile.inc
include tests/mpi/objects/Makefile.inc
include tests/mpi/datatypes/Makefile.inc
include tests/mpi/collectives/Makefile.inc
include tests/mpi/windows/Makefile.inc
include tests/mpi/files/Makefile.inc
include tests/mpi/tool/Makefile.inc
include tests/mpi/standard/Makefile.inc
