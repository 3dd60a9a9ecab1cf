/* The blocking pool that runs file system calls. */
#ifndef WEFT_IO_FS_FILE_POOL_H
#define WEFT_IO_FS_FILE_POOL_H

#include "executor/blocking/job.h"

/* weft_run_blocking, on the file pool. */
#define RUN_ON_FILE_POOL(job)                                                                      \
    WEFT_TYPED_(WEFT_RESULT_OF(job), weft__run_file_job(WEFT_HEADER_(job)))

#endif
