/* Text files as people save them. */
#ifndef WEFT_MPIEXEC_TEXT_FILE_H
#define WEFT_MPIEXEC_TEXT_FILE_H

/* Calls `take` with each line, less its ending and any byte order mark, and with "FILE:LINE" for
   errors. Both last only for the call. Exits if the file cannot be read. */
void text_file_read(const char *path, void (*take)(char *line, const char *place, void *context),
                    void *context);

#endif
