/* Includes Relacy, and undefines its macros that replace keywords and libc names. */
#ifndef WEFT_MODEL_RELACY_H
#define WEFT_MODEL_RELACY_H

#include "checker.h"

#include <relacy/relacy.hpp>

#undef new
#undef delete
#undef malloc
#undef calloc
#undef realloc
#undef free
#undef errno

inline rl::thread_info_base &this_thread()
{
    return *rl::ctx().threadx_;
}

/* Storage for one run's objects. Relacy would attribute an allocation by `new` to the model. */
template <typename T, size_t capacity> class pool
{
  public:
    template <typename... Arguments> T *make(const Arguments &...arguments)
    {
        if (used == capacity)
            model_fail("the model exceeds the checker's storage capacity");
        return new (&storage[used++ * sizeof(T)]) T(arguments...);
    }

    T *begin()
    {
        return reinterpret_cast<T *>(storage);
    }

    T *end()
    {
        return begin() + used;
    }

    void clear()
    {
        used = 0;
    }

  private:
    size_t used;
    alignas(T) char storage[capacity * sizeof(T)];
};

#endif
