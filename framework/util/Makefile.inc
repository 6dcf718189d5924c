libweft_la_SOURCES += \
    %D%/abstract.h \
    %D%/array.h \
    %D%/clock.c \
    %D%/clock.h \
    %D%/dynamic_section.h \
    %D%/escape.c \
    %D%/escape.h \
    %D%/hash.h \
    %D%/installation.c \
    %D%/installation.h \
    %D%/log.c \
    %D%/log.h \
    %D%/read_file.h \
    %D%/resource.c \
    %D%/resource.h \
    %D%/source_line.c \
    %D%/source_line.h \
    %D%/start_thread.h \
    %D%/table.c \
    %D%/text.c \
    %D%/text.h \
    %D%/valgrind.h \
    %D%/words.c \
    %D%/words.h
