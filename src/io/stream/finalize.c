/* Flushing a closed stream: at once if that needs no wait, and otherwise in a deferred flush. */
#include "io/stream/finalize.h"

#include "executor/runtime/runtime.h"
#include "executor/scheduler/spawn.h"
#include "executor/scope/scope.h"
#include "io/stream/position.h"
#include "io/stream/write_buffer.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <weft/task.h>
#include <weft/timer.h>

/* A deferred flush fails once the peer has taken nothing for this long. */
constexpr weft_duration STALL_TIMEOUT = WEFT_SECONDS(30);
/* The same, for a flush that blocks a worker, which may be the one that the peer needs. */
constexpr weft_duration WORKER_STALL_TIMEOUT = WEFT_SECONDS(1);

weft_runtime *weft__get_closing_runtime(void)
{
    weft_runtime *runtime = get_thread_context()->runtime;
    return runtime && !is_inherited_by_fork(get_runtime(runtime)) ? runtime : nullptr;
}

static bool is_in_range(const void *pointer, const void *start, size_t size)
{
    return (uintptr_t)pointer - (uintptr_t)start < size;
}

bool weft__is_in_running_frame(const void *pointer)
{
    for (struct drive *drive = get_thread_context()->drive; drive; drive = drive->outer) {
        for (weft_frame_ *frame = drive->frame; frame;
             frame = frame == drive->root ? nullptr : frame->link) {
            if (is_in_range(pointer, frame, frame->header.vtable->self.size))
                return true;
        }
    }
    return weft__may_be_in_thread_stack(pointer);
}

/* ---- Reporting ---- */

static void report_lost_writes(const struct pending_close *pending)
{
    struct stream *stream = pending->stream;
    size_t byte_count = buffer_get_size(stream->write_buffer);
    bool is_allowed = shared_load(&stream->allows_lost_writes, relaxed);
    if (pending->runtime)
        weft__runtime_record_lost_writes(pending->runtime, pending->status, byte_count,
                                         !is_allowed);
    else
        fprintf(stderr, "%s: weft_stream_close lost written data (%zu buffered bytes): %s\n",
                program_invocation_short_name, byte_count, strerror(-pending->status));
}

/* Has close(2) reset a TCP connection, so that the peer cannot mistake truncation for EOF. */
static void request_reset(struct stream *stream)
{
    int fd = weft_stream_fd((weft_stream *)stream);
    if (fd >= 0 && !stream->is_file)
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                   sizeof(struct linger));
}

void weft__finish_close(struct pending_close *pending)
{
    struct stream *stream = pending->stream;
    if (pending->status < 0 && !stream->has_reported_error && !stream->is_discarded)
        report_lost_writes(pending);
    if (buffer_get_size(stream->write_buffer))
        request_reset(stream);
    weft__stream_destroy(stream);
}

/* ---- The deferred flush ---- */

static bool is_same_file(int fd, const struct stat *expected)
{
    struct stat metadata;
    return fstat(fd, &metadata) == 0 && metadata.st_dev == expected->st_dev &&
           metadata.st_ino == expected->st_ino;
}

/* Whether `stream` writes to the same file as standard output or standard error. */
static bool is_standard_output(struct stream *stream)
{
    struct stat metadata;
    int fd = weft_stream_fd((weft_stream *)stream);
    return fd >= 0 && fstat(fd, &metadata) == 0 &&
           (is_same_file(STDOUT_FILENO, &metadata) || is_same_file(STDERR_FILENO, &metadata));
}

static WEFT_ASYNC(void, flush_until_stalled,
                  ((struct stream *, stream), (weft_duration, stall_timeout)),
                  size_t previous_size; bool has_expired; int status;)
{
    do {
        my->previous_size = buffer_get_size(my->stream->write_buffer);
        WEFT_AWAIT(my->status, weft_timeout(weft__stream_flush(my->stream), my->stall_timeout,
                                            &my->has_expired));
    } while (my->status < 0 && my->has_expired &&
             buffer_get_size(my->stream->write_buffer) < my->previous_size);
    WEFT_CHECK(my->status);
}
WEFT_END

struct deferred_flush {
    struct pending_close pending;
    struct scope *pinned_scope; /* whose owner may have the stream in its frame; may be null */
    bool is_output;
    bool has_started;
};

static weft_duration get_stall_timeout(const struct deferred_flush *flush, bool blocks_worker)
{
    if (flush->is_output)
        return FOREVER;
    return blocks_worker ? WORKER_STALL_TIMEOUT : STALL_TIMEOUT;
}

/* Blocks the calling thread, on a runtime of its own. */
static int flush_on_current_thread(const struct deferred_flush *flush)
{
    weft_runtime *owner = flush->pending.runtime, *runtime;
    if (owner && scheduler_get_shutdown_level(owner->scheduler) == CANCEL_FORCED)
        return -ECANCELED;
    struct scheduler_context *context = owner ? get_task_context(owner->scheduler) : nullptr;
    weft_duration stall_timeout = get_stall_timeout(flush, context && context->worker);
    int status = weft_runtime_new(&runtime, &(weft_config){.single_threaded = true});
    if (status == 0)
        status = weft_block_on(runtime, flush_until_stalled(flush->pending.stream, stall_timeout),
                               nullptr);
    int destroy_status = weft_runtime_destroy(runtime);
    return status < 0 ? status : destroy_status;
}

/* If the task was rejected, cancelled or never allocated, the flush runs here. */
static void finish_deferred_flush(struct deferred_flush *flush)
{
    if (!flush->has_started)
        flush->pending.status = flush_on_current_thread(flush);
    weft__finish_close(&flush->pending);
    if (flush->is_output && flush->pending.runtime)
        weft__runtime_count_output_flush(flush->pending.runtime, -1);
    if (flush->pinned_scope)
        weft__unpin_scope(flush->pinned_scope);
}

static WEFT_ASYNC(void, deferred_flush, ((struct deferred_flush, flush, finish_deferred_flush)))
{
    my->flush.has_started = true;
    WEFT_TRY(flush_until_stalled(my->flush.pending.stream, get_stall_timeout(&my->flush, false)));
}
WEFT_FINALLY
{
    my->flush.pending.status = WEFT_EXIT_STATUS;
}
WEFT_END

/* Whether a task could outlive the memory of a custom stream. A job may have borrowed it from any
 * frame, and is free to block. */
static bool must_flush_before_return(struct stream *stream)
{
    struct scheduler_context *context = get_current_context();
    return stream->is_in_frame || weft__is_in_running_frame(stream) ||
           (context && !context->worker);
}

static void start_deferred_flush(struct stream *stream)
{
    weft_runtime *runtime = weft__get_closing_runtime();
    struct deferred_flush flush = {{stream, runtime, 0}, .is_output = is_standard_output(stream)};
    if (flush.is_output && runtime)
        weft__runtime_count_output_flush(runtime, 1);
    if (stream->vtable->set_interrupted)
        stream->vtable->set_interrupted((weft_stream *)stream, false);
    if (!runtime || (stream->is_custom && must_flush_before_return(stream))) {
        finish_deferred_flush(&flush);
        return;
    }
    flush.pinned_scope = stream->is_custom ? weft__pin_current_scope() : nullptr;
    /* A borrowing task can start on a worker even during a shutdown, which waits for it. */
    weft_frame_ *frame = (weft_frame_ *)WEFT_HEADER_(deferred_flush(flush));
    weft_task_detach_(weft__task_start(runtime, frame, TASK_BORROWING, nullptr));
}

void weft__stream_finalize(struct stream *stream)
{
    if (stream->is_file) {
        get_file_vtable(stream)->finalize(stream);
        return;
    }
    drop_inherited_writes(stream);
    int status = stream->is_discarded ? 0 : weft__stream_try_flush(stream);
    if (status == -EAGAIN)
        start_deferred_flush(stream);
    else
        weft__finish_close(&(struct pending_close){
            stream, status < 0 ? weft__get_closing_runtime() : nullptr, status});
}
