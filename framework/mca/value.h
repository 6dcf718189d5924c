/* A parameter's value, from the text that a user wrote. */
#ifndef WEFT_MCA_VALUE_H
#define WEFT_MCA_VALUE_H

#include <weft/component.h>

/* Stores the value of `text`, which must last until exit, in row->value. An error changes nothing,
   and calls the setting `origin`. */
int weft_value_parse(const weft_param *row, const char *text, const char *origin);

/* The present value, as a user would write it. A number's text is one of weft_label's. */
const char *weft_value_text(const weft_param *row);

#endif
