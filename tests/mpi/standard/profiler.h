/* What the profiling library has seen of this thread. */
#ifndef TESTS_PROFILER_H
#define TESTS_PROFILER_H

long profiled_calls(void);
const char *last_profiled_call(void);

#endif
