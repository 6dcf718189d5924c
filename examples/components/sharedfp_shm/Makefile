# Builds the component against the Weft that pkg-config finds. Then, to use it:
#     mpiexec --mca component_path THIS_FOLDER --mca sharedfp shm -n 4 PROGRAM
CFLAGS ?= -O2 -Wall -Wextra

sharedfp_shm.so: sharedfp_shm.c
	pkg-config --print-errors --exists weft-component
	$(CC) -D_GNU_SOURCE $(CFLAGS) -shared -o $@ $< $(shell pkg-config --cflags --libs weft-component)

.PHONY: clean
clean:
	rm -f sharedfp_shm.so
