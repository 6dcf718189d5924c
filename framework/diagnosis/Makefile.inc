libweft_la_SOURCES += \
    %D%/check.c %D%/check.h \
    %D%/check_buffers.c \
    %D%/check_collectives.c \
    %D%/check_messages.c \
    %D%/deadlock.c %D%/deadlock.h \
    %D%/diagnosis.c %D%/diagnosis.h \
    %D%/observer.c %D%/observer.h \
    %D%/profile.h \
    %D%/profile_gather.c \
    %D%/profile_page.c \
    %D%/profile_record.c \
    %D%/profile_text.c %D%/threads.c %D%/threads.h
