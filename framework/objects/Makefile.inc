libweft_la_SOURCES += \
    %D%/annex.h \
    %D%/buffer.h \
    %D%/raise.h
