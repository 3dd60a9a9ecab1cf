/* Signal dispositions. Installing a handler happens before its calls. */
#include "system.h"

#include <signal.h>
#include <string.h>

static void (*handlers[NSIG])(int);

void signals_reset(void)
{
    memset((void *)handlers, 0, sizeof handlers);
}

int mock_sigaction(int number, const struct sigaction *action, struct sigaction *previous)
{
    model_step();
    if (previous)
        previous->sa_handler = handlers[number];
    handlers[number] = action->sa_handler;
    model_release(handlers);
    return 0;
}

bool mock_raise(int number)
{
    model_step();
    void (*handler)(int) = handlers[number];
    if (handler) {
        model_acquire(handlers);
        handler(number);
    }
    return handler;
}
