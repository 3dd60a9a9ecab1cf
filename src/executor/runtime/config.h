#ifndef WEFT_EXECUTOR_RUNTIME_CONFIG_H
#define WEFT_EXECUTOR_RUNTIME_CONFIG_H

#include <weft/runtime.h>

bool weft__is_config_valid(const weft_config *config);
weft_config weft__apply_config_defaults(weft_config config, unsigned cpu_count);

#endif
