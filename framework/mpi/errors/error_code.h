/* Error classes and codes, and their strings. Weft's own codes are the classes themselves. */
#ifndef WEFT_MPI_ERRORS_ERROR_CODE_H
#define WEFT_MPI_ERRORS_ERROR_CODE_H

#include "object/arguments.h"

/* MPI_LASTUSEDCODE: the highest class there is. */
extern int weft_last_used_code;

/* For messages, with any number: "MPI_ERR_RANK", and "invalid rank". */
const char *weft_error_name(int code);
const char *weft_error_meaning(int code);

/* Keeps this thread's message, so that the code's string can tell the cause. */
void weft_error_remember(int code, const char *function);

int weft_error_class(int code, int *class);
int weft_error_string(int code, weft_text string, int *length);
int weft_add_error_class(int *class);
int weft_add_error_code(int class, int *code);
int weft_add_error_string(int code, const char *string);
int weft_remove_error_class(int class);
int weft_remove_error_code(int code);
int weft_remove_error_string(int code);

#endif
