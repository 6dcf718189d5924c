# Builds the component against the Weft that pkg-config finds. Then, to use it:
#     mpiexec --mca component_path THIS_FOLDER --mca pml jitter -n 4 PROGRAM
CFLAGS ?= -O2 -Wall -Wextra

pml_jitter.so: pml_jitter.c
	pkg-config --print-errors --exists weft-component
	$(CC) -D_GNU_SOURCE $(CFLAGS) -shared -o $@ $< $(shell pkg-config --cflags --libs weft-component)

.PHONY: clean
clean:
	rm -f pml_jitter.so
