/* The workloads that exercise files and processes. */
#include "system.h"
#include "workloads.h"

WEFT_ASYNC(uint64_t, bench_file_read, ((uint64_t, size)),
           ((weft_stream *, file, weft_stream_close)),
           uint64_t i, sum; size_t count; char buffer[READ_SIZE];)
{
    WEFT_CHECK(weft_stream_adopt(&my->file, create_cached_file()));
    for (; my->i < my->size; my->i++) {
        WEFT_TRY(my->count,
                 weft_read_at(my->file, my->buffer, READ_SIZE, my->i * READ_SIZE % FILE_SIZE));
        my->sum += my->count;
    }
    WEFT_RETURN(my->sum);
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_child, ((uint64_t, size)),
           ((weft_process *, child, weft_process_close)),
           uint64_t i, successes; weft_exit exit;)
{
    for (; my->i < my->size; my->i++) {
        WEFT_CHECK(weft_process_start(
            &my->child, &(weft_command){.argv = (const char *[]){CHILD_PROGRAM, nullptr}}));
        WEFT_TRY(my->exit, weft_process_wait(my->child));
        weft_process_close(weft_take(my->child));
        my->successes += !my->exit.code && !my->exit.signal;
    }
    WEFT_RETURN(my->successes);
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_file_write, ((uint64_t, size)),
           ((weft_stream *, file, weft_stream_close)),
           uint64_t done; char buffer[READ_SIZE];)
{
    WEFT_CHECK(weft_stream_adopt(&my->file, create_cached_file()));
    for (; my->done < my->size; my->done++)
        WEFT_TRY(weft_write_at(my->file, my->buffer, READ_SIZE, my->done * READ_SIZE % FILE_SIZE));
    WEFT_RETURN(my->done);
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_stat, ((uint64_t, size)), uint64_t i, files; struct stat found;)
{
    for (; my->i < my->size; my->i++) {
        WEFT_TRY(my->found, weft_stat(CHILD_PROGRAM));
        my->files += S_ISREG(my->found.st_mode);
    }
    WEFT_RETURN(my->files);
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_resolve, ((uint64_t, size)), uint64_t done;)
{
    for (; my->done < my->size; my->done++)
        WEFT_TRY(weft_resolve("localhost", 80));
    WEFT_RETURN(my->done);
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_signal, ((uint64_t, size)),
           ((weft_signals *, signals, weft_signals_close)),
           uint64_t done;)
{
    WEFT_CHECK(weft_signals_open(&my->signals, (int[]){SIGUSR1}, 1));
    for (; my->done < my->size; my->done++) {
        raise(SIGUSR1);
        WEFT_TRY(weft_signals_next(my->signals));
    }
    WEFT_RETURN(my->done);
}
WEFT_END
