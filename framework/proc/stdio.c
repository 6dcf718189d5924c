/* Prepares the standard streams of a rank. */
#include "proc/private.h"

#include <stdio_ext.h>
#include <sys/stat.h>
#include <unistd.h>

/* stdio has no call that tells this. Left to itself, glibc allocates a buffer at the first write,
   of the file's block size but at most BUFSIZ. Any other buffer comes from setvbuf. */
static bool program_has_set_buffer(const struct stat *file)
{
    enum { GLIBC_USER_BUFFER = 1 };
    size_t bytes = __fbufsize(stdout);
    size_t usual = file->st_blksize < BUFSIZ ? (size_t)file->st_blksize : BUFSIZ;
    return bytes != 0 &&
           (bytes != usual || (stdout->_flags & GLIBC_USER_BUFFER) || !stdout->_IO_write_ptr);
}

/* Our output is a pipe, which stdio fills in blocks: when another rank's failure ends the job,
   what we printed would die with us. */
void weft_stdio_prepare(void)
{
    struct stat file;
    if (weft_mpiexec_is_ours() && fstat(STDOUT_FILENO, &file) == 0 && S_ISFIFO(file.st_mode) &&
        !program_has_set_buffer(&file)) {
        setvbuf(stdout, NULL, _IOLBF, 0);
        fflush(stdout);
    }
}
