component_LTLIBRARIES += components/fs_posix.la components/fs_nfs.la components/fs_striped.la

components_fs_posix_la_SOURCES = %D%/posix/posix.c
components_fs_posix_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_fs_posix_la_LIBADD = libweft.la

components_fs_nfs_la_SOURCES = %D%/nfs/nfs.c
components_fs_nfs_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_fs_nfs_la_LIBADD = libweft.la

components_fs_striped_la_SOURCES = %D%/striped/striped.c
components_fs_striped_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_fs_striped_la_LIBADD = libweft.la
