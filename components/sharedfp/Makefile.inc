component_LTLIBRARIES += components/sharedfp_sm.la components/sharedfp_window.la \
    components/sharedfp_p2p.la components/sharedfp_lockedfile.la

components_sharedfp_p2p_la_SOURCES = %D%/p2p/p2p.c
components_sharedfp_p2p_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_sharedfp_p2p_la_LIBADD = libweft.la

components_sharedfp_sm_la_SOURCES = %D%/sm/sm.c
components_sharedfp_sm_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_sharedfp_sm_la_LIBADD = libweft.la

components_sharedfp_window_la_SOURCES = %D%/window/window.c
components_sharedfp_window_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_sharedfp_window_la_LIBADD = libweft.la

components_sharedfp_lockedfile_la_SOURCES = %D%/lockedfile/lockedfile.c
components_sharedfp_lockedfile_la_LDFLAGS = $(COMPONENT_LDFLAGS)
components_sharedfp_lockedfile_la_LIBADD = libweft.la
