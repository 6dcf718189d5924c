component_LTLIBRARIES = sharedfp_shm.la
sharedfp_shm_la_SOURCES = sharedfp_shm.c
sharedfp_shm_la_CFLAGS = $(WEFT_CFLAGS)
sharedfp_shm_la_LDFLAGS = -module -avoid-version
sharedfp_shm_la_LIBADD = $(WEFT_LIBS)
