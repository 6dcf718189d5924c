libweft_la_SOURCES += \
    %D%/diagnosis.c \
    %D%/diagnosis.h \
    %D%/observer.c \
    %D%/observer.h
