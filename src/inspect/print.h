#ifndef WEFT_INSPECT_PRINT_H
#define WEFT_INSPECT_PRINT_H

#include <stdio.h>

/* Prints any bytes as a JSON string, which a terminal can show safely too. */
void weft__print_quoted(const char *text, FILE *out);

/* Flushes, and returns 0 if all that was printed has been written. */
int weft__finish_printing(FILE *out);

#endif
