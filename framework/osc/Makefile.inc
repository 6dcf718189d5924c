weftinclude_HEADERS += framework/include/weft/osc.h
libweft_la_SOURCES += \
    %D%/together.h
