libweft_la_SOURCES += \
    %D%/kernels.h \
    %D%/op.c \
    %D%/scalar_kernels.c \
    %D%/vector_kernels.c
