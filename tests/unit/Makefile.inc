if HAVE_CHECK
check_PROGRAMS += %D%/coll/plans
TESTS += %D%/coll/plans
tests_unit_coll_plans_SOURCES = \
    %D%/coll/plans.c \
    %D%/coll/scenario.c \
    %D%/coll/scenario.h \
    %D%/coll/simulator.c \
    %D%/coll/simulator.h
tests_unit_coll_plans_LDADD = $(UNIT_LDADD)

check_PROGRAMS += %D%/coll/tree
TESTS += %D%/coll/tree
%C%_coll_tree_SOURCES = %D%/coll/tree.c components/coll/sm/tree.c
%C%_coll_tree_CFLAGS = $(AM_CFLAGS)
%C%_coll_tree_LDADD = $(CHECK_LIBS)

check_PROGRAMS += %D%/values
TESTS += %D%/values
%C%_values_LDADD = $(UNIT_LDADD)
endif
