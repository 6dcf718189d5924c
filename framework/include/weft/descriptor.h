/* Keeps our file descriptors away from 0, 1 and 2. A program may have closed those, and what it
   then prints must not land in our sockets, files or shared memory. */
#ifndef WEFT_DESCRIPTOR_H
#define WEFT_DESCRIPTOR_H

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Goes around every call that makes a descriptor: weft_descriptor(socket(...)). One below 3 is
   moved up, and is then closed on exec. A failure of either step gives -1 and errno. */
static inline int weft_descriptor(int made)
{
    if (made < 0 || made > STDERR_FILENO)
        return made;
    int moved = fcntl(made, F_DUPFD, STDERR_FILENO + 1);
    int failure = errno;
    if (moved >= 0) /* plain C11 does not see F_DUPFD_CLOEXEC */
        fcntl(moved, F_SETFD, FD_CLOEXEC);
    close(made);
    errno = failure;
    return moved;
}

#endif
