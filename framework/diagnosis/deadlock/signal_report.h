/* Under another launcher, a rank reports its own waits: on SIGURG, and when SIGTERM ends it. */
#ifndef WEFT_DIAGNOSIS_SIGNAL_REPORT_H
#define WEFT_DIAGNOSIS_SIGNAL_REPORT_H

#include "proc/runtime.h"

/* SIGTERM reports only waits that have lasted this long. */
enum { WEFT_LONG_WAIT_SECONDS = 2 };

/* Handles each of the two signals that the program has left at its default. */
void weft_signal_report_start(void);

/* Keeps an idle record for the handler, and frees it. */
void weft_signal_report_save(weft_record *record, int64_t since, int64_t until);

#endif
