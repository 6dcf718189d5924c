# Each target has its inputs in TARGET.cases. FUZZ_LIBS=-fsanitize=fuzzer links it with libFuzzer.
FUZZ_TARGETS = %D%/batch %D%/card %D%/datatype %D%/frames %D%/mapping %D%/packets %D%/parameters \
    %D%/pmi %D%/port
check_PROGRAMS += $(FUZZ_TARGETS)
check_LTLIBRARIES += %D%/btl_scripted.la
TOOL_TESTS += %D%/fuzz.sh
EXTRA_DIST += %D%/fuzz.h %D%/stranger.h $(FUZZ_TARGETS:=.cases)

.PHONY: fuzz-targets
fuzz-targets: $(BUILT_SOURCES)
	$(MAKE) $(FUZZ_TARGETS) %D%/btl_scripted.la $(component_LTLIBRARIES)
%D%/fuzz.log: $(FUZZ_TARGETS) %D%/btl_scripted.la

%C%_btl_scripted_la_SOURCES = %D%/btl_scripted.c
%C%_btl_scripted_la_LDFLAGS = $(TEST_COMPONENT_LDFLAGS)
%C%_btl_scripted_la_LIBADD = libweft.la

%C%_batch_SOURCES = %D%/batch.c components/osc/p2p/target.c
%C%_batch_CPPFLAGS = $(AM_CPPFLAGS)
%C%_batch_LDADD = $(WHOLE_CORE) $(FUZZ_LIBS)
%C%_card_LDADD = $(WHOLE_CORE) $(FUZZ_LIBS)
%C%_datatype_LDADD = $(WHOLE_CORE) $(FUZZ_LIBS)
%C%_frames_SOURCES = %D%/frames.c $(components_btl_tcp_la_SOURCES)
%C%_frames_CPPFLAGS = $(AM_CPPFLAGS)
%C%_frames_LDADD = $(WHOLE_CORE) $(FUZZ_LIBS)
%C%_mapping_SOURCES = %D%/mapping.c components/common/pmi1/wire.c
%C%_mapping_CPPFLAGS = $(AM_CPPFLAGS)
%C%_mapping_LDADD = $(WHOLE_CORE) $(FUZZ_LIBS)
%C%_packets_LDADD = $(WHOLE_CORE) $(FUZZ_LIBS)
%C%_parameters_SOURCES = %D%/parameters.c components/btl/tcp/addresses.c
%C%_parameters_CPPFLAGS = $(AM_CPPFLAGS)
%C%_parameters_LDADD = $(WHOLE_CORE) $(FUZZ_LIBS)
%C%_pmi_SOURCES = %D%/pmi.c components/boot/pmi1/pmi1.c components/common/pmi1/wire.c
%C%_pmi_CPPFLAGS = $(AM_CPPFLAGS)
%C%_pmi_LDADD = $(WHOLE_CORE) $(FUZZ_LIBS)
%C%_port_LDADD = $(WHOLE_CORE) $(FUZZ_LIBS)
