#ifndef WEFT_REACTOR_TIME_RETRY_H
#define WEFT_REACTOR_TIME_RETRY_H

#include <weft/retry.h>

/* Draws the random delay that follows the latest of the failures, of which there is at least one.
 */
weft_duration weft__draw_retry_delay(const weft_retry *retry);

#endif
