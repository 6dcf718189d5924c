libweft_la_SOURCES += \
    %D%/annex.h \
    %D%/attribute.h \
    %D%/buffer.h \
    %D%/errhandler.h \
    %D%/info.h \
    %D%/raise.h
