/* Lines on standard error. */
#ifndef WEFT_UTIL_LOG_H
#define WEFT_UTIL_LOG_H

#include <stdbool.h>
#include <weft/error.h>

/* From now on lines say which rank wrote them, and weft_say_once prints only on rank 0. */
void weft_log_identify(int rank, const char *host);

/* Whether weft_say_once may print anything in this process. */
bool weft_log_speaks_for_job(void);

/* Writes "weft: rank 2 on n1: TEXT" in one piece. */
void weft_say(const char *format, ...) WEFT_PRINTF(1, 2);

/* Writes "weft: TEXT" on rank 0 alone. What comes before the rank is known is buffered until then.
 */
void weft_say_once(const char *format, ...) WEFT_PRINTF(1, 2);

#endif
