/* File systems. */
#ifndef WEFT_FS_H
#define WEFT_FS_H

#include <weft/collectives.h>
#include <weft/component.h>

/* Helpers for POSIX files. Only the first of these needs the library's
   lock; release it around the others, which block. */

/* Collective. Declines unless a lock that one rank takes on the file holds against all others. */
int weft_posix_check_locks(int descriptor, const char *path, weft_comm *comm);

/* Waits for an F_RDLCK or F_WRLCK that belongs to the open file description, or gives it up with
   F_UNLCK. False, with errno set, if that fails. */
bool weft_posix_lock(int descriptor, int type, int64_t first, int64_t bytes);

/* Whether the file system is one on which a node may keep data that another has changed. */
bool weft_posix_may_be_stale(int descriptor);

/* Drops what this node has kept of the file's size and contents. */
void weft_posix_refresh(int descriptor);

/* Opens the folder that holds `path`, with O_PATH. -1, with errno set, if that fails. */
int weft_posix_open_folder(const char *path);

/* The error class for errno, with the message "cannot ACTION "PATH": REASON". */
int weft_posix_error(const char *action, const char *path);

#endif
