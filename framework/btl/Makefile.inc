libweft_la_SOURCES += %D%/select.c
