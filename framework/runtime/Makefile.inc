libweft_la_SOURCES += \
    %D%/comm.h \
    %D%/runtime.h
