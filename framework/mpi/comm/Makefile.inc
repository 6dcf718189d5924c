libweft_la_SOURCES += \
    %D%/agreement.c \
    %D%/agreement.h \
    %D%/metadata.c \
    %D%/metadata.h \
    %D%/attribute.c \
    %D%/attribute.h \
    %D%/channel.c \
    %D%/channel.h \
    %D%/comm.c \
    %D%/comm.h \
    %D%/construct.c \
    %D%/construct.h \
    %D%/create_group.c \
    %D%/dup.c \
    %D%/group.c \
    %D%/group.h \
    %D%/intercomm.c \
    %D%/intercomm.h \
    %D%/private.c \
    %D%/split.c \
    %D%/split_type.c \
    %D%/type_attributes.c \
    %D%/type_attributes.h
