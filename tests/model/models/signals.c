/* The signal handler, on any thread, racing with its listeners. */
#include "../system/system.h"
#include "model.h"

#include <signal.h>

static weft_signals *listener;

static void open_listener(void)
{
    CHECK(weft_signals_open(&listener, &(int){SIGUSR1}, 1) == 0);
}

static void raise_signal(void)
{
    yield_randomly();
    mock_raise(SIGUSR1);
}

static void close_listener(void)
{
    weft_signals_close(listener);
}

MODEL(signal_handler_writes_to_no_closed_descriptor, .runs = 2000, .preemptions = 1)
{
    open_listener();
    IN_PARALLEL(raise_signal, close_listener);
}

static void await_signal(void)
{
    weft_runtime *runtime;
    int number;
    CHECK(weft_runtime_new(&runtime, &(weft_config){.single_threaded = true}) == 0);
    CHECK(weft_block_on(runtime, weft_signals_next(listener), &number) == 0 && number == SIGUSR1);
    CHECK(weft_runtime_destroy(runtime) == 0);
    close_listener();
}

MODEL(signal_reaches_its_listener, .runs = 1000)
{
    open_listener();
    IN_PARALLEL(raise_signal, await_signal);
}
