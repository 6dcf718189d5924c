/* What a waiter waits for, as text. */
#include "progress/report.h"

#include <stdarg.h>
#include <stdio.h>

void weft_report_add(weft_report *report, int process, const char *format, ...)
{
    report->awaits_outsider |= process == WEFT_OUTSIDER;
    report->awaits_thread |= process == WEFT_ANOTHER_THREAD;
    int place = report->count++;
    if (place >= WEFT_REPORT_ITEMS)
        return;
    report->items[place].process = process;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(report->items[place].text, sizeof report->items[place].text, format, arguments);
    va_end(arguments);
}
