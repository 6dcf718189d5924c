libweft_la_SOURCES += \
    %D%/cart.c \
    %D%/dims.c \
    %D%/dist_graph.c \
    %D%/graph.c \
    %D%/topology.c \
    %D%/topology.h
