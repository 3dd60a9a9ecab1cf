/*
 * Maps addresses to Relacy's variables and atomics.
 *
 * Real memory always holds the newest value. A location becomes an atomic at its first atomic
 * operation, and stops being one at a plain write, such as an initialisation. To the race detector
 * an atomic operation is a read: it conflicts with plain writes and with freeing.
 */
#include "relacy.h"

extern "C" char __executable_start[], __data_start[], _end[];

namespace
{

constexpr size_t WORD_SIZE = 8;
constexpr size_t MAX_WORDS = 1 << 14;

using variable = rl::var_data_impl<MAX_MODEL_THREADS>;

struct atomic {
    rl::atomic_data_impl<MAX_MODEL_THREADS> clocks;
    uint64_t values[rl::atomic_history_size];
    unsigned bytes; /* mask of its bytes within the word */
    atomic *next;
};

struct byte_variables {
    variable of[WORD_SIZE];

    explicit byte_variables(const variable &whole)
    {
        std::fill_n(of, WORD_SIZE, whole);
    }
};

struct word {
    uintptr_t address;
    word *next_in_bucket = nullptr;
    variable whole;
    byte_variables *parts = nullptr; /* replaces `whole` at the first narrower access */
    atomic *atomics = nullptr;
    const void *last_code[2] = {}; /* the last reader and the last writer */
    unsigned saved_bytes = 0;      /* mask of the bytes to restore after the run */
    char saved[WORD_SIZE] = {};

    explicit word(uintptr_t address) : address(address)
    {
    }
};

struct edge {
    const void *key;
    rl::sync_var<MAX_MODEL_THREADS> clocks;

    explicit edge(const void *key) : key(key)
    {
    }
};

pool<word, MAX_WORDS> words;
pool<byte_variables, MAX_WORDS / 4> split_words;
pool<atomic, 1024> atomics;
pool<edge, 128> edges;
word *buckets[MAX_WORDS];

word *&get_bucket(uintptr_t address)
{
    return buckets[address / WORD_SIZE % MAX_WORDS];
}

word &get_word(uintptr_t address)
{
    word *&bucket = get_bucket(address);
    for (word *found = bucket; found; found = found->next_in_bucket) {
        if (found->address == address)
            return *found;
    }
    word *created = words.make(address);
    created->next_in_bucket = bucket;
    return *(bucket = created);
}

unsigned get_byte_mask(uintptr_t start, size_t size)
{
    return ((1U << size) - 1) << start % WORD_SIZE;
}

size_t get_code_offset(const void *code)
{
    return code ? static_cast<size_t>(static_cast<const char *>(code) - __executable_start) - 1 : 0;
}

[[noreturn]] void fail_access(const char *message_prefix, const word &word, const void *code)
{
    char message[256];
    snprintf(message, sizeof message, "%s at %#zx; last read at %#zx, last written at %#zx",
             message_prefix, get_code_offset(code), get_code_offset(word.last_code[0]),
             get_code_offset(word.last_code[1]));
    model_fail(message);
}

bool is_ordered(variable &variable, bool is_write)
{
    return is_write ? variable.variable::store(this_thread())
                    : variable.variable::load(this_thread());
}

void check_race(word &word, unsigned bytes, bool is_write, const void *code)
{
    if (!word.parts && bytes != get_byte_mask(0, WORD_SIZE))
        word.parts = split_words.make(word.whole);
    bool is_safe = word.parts || is_ordered(word.whole, is_write);
    for (; word.parts && bytes; bytes &= bytes - 1)
        is_safe &= is_ordered(word.parts->of[__builtin_ctz(bytes)], is_write);
    if (!is_safe)
        fail_access("data race", word, code);
    word.last_code[is_write] = code;
}

void copy_bytes(char *to, const char *from, unsigned bytes)
{
    for (; bytes; bytes &= bytes - 1)
        to[__builtin_ctz(bytes)] = from[__builtin_ctz(bytes)];
}

void save_if_static(word &word, unsigned bytes)
{
    const char *pointer = reinterpret_cast<const char *>(word.address);
    if (pointer >= __data_start && pointer < _end) {
        copy_bytes(word.saved, pointer, bytes & ~word.saved_bytes);
        word.saved_bytes |= bytes;
    }
}

void remove_atomics(word &word, unsigned bytes)
{
    for (atomic **link = &word.atomics; *link;) {
        if ((*link)->bytes & bytes)
            *link = (*link)->next;
        else
            link = &(*link)->next;
    }
}

atomic &get_atomic(word &word, unsigned bytes, uint64_t value)
{
    for (atomic *found = word.atomics; found; found = found->next) {
        if (found->bytes == bytes)
            return *found;
    }
    save_if_static(word, bytes);
    atomic *created = atomics.make();
    unsigned index = this_thread().atomic_init(&created->clocks);
    std::fill_n(created->clocks.history_[index].first_seen_order_, MAX_MODEL_THREADS, SIZE_MAX);
    created->values[index] = value;
    created->bytes = bytes;
    created->next = word.atomics;
    return *(word.atomics = created);
}

/* ---- These return an index into the atomic's history ---- */

unsigned load(atomic &atomic, int order)
{
    rl::thread_info_base &thread = this_thread();
    return order == __ATOMIC_SEQ_CST   ? thread.atomic_load_seq_cst(&atomic.clocks)
           : order == __ATOMIC_RELAXED ? thread.atomic_load_relaxed(&atomic.clocks)
                                       : thread.atomic_load_acquire(&atomic.clocks);
}

unsigned load_newest(atomic &atomic, int order)
{
    return order == __ATOMIC_RELAXED ? this_thread().atomic_load_relaxed_rmw(&atomic.clocks)
                                     : this_thread().atomic_load_acquire_rmw(&atomic.clocks);
}

unsigned store(atomic &atomic, int order)
{
    rl::thread_info_base &thread = this_thread();
    unsigned index = order == __ATOMIC_SEQ_CST ? thread.atomic_store_seq_cst(&atomic.clocks)
                                               : thread.atomic_store_release(&atomic.clocks);
    /* Relacy lets a thread's own stores continue a release sequence. Since C++20 they end it. */
    for (unsigned i = 0; i < MAX_MODEL_THREADS; i++)
        atomic.clocks.history_[index].acq_rel_order_[i] =
            order == __ATOMIC_RELAXED ? 0 : thread.acq_rel_order_[i];
    return index;
}

unsigned modify(atomic &atomic, int order)
{
    rl::thread_info_base &thread = this_thread();
    bool is_aba;
    switch (order) {
    case __ATOMIC_RELAXED:
        return thread.atomic_rmw_relaxed(&atomic.clocks, is_aba);
    case __ATOMIC_RELEASE:
        return thread.atomic_rmw_release(&atomic.clocks, is_aba);
    case __ATOMIC_ACQ_REL:
        return thread.atomic_rmw_acq_rel(&atomic.clocks, is_aba);
    case __ATOMIC_SEQ_CST:
        return thread.atomic_rmw_seq_cst(&atomic.clocks, is_aba);
    default:
        return thread.atomic_rmw_acquire(&atomic.clocks, is_aba);
    }
}

uint64_t apply_operation(model_operation operation, uint64_t old, uint64_t operand)
{
    switch (operation) {
    case MODEL_add:
        return old + operand;
    case MODEL_sub:
        return old - operand;
    case MODEL_or:
        return old | operand;
    case MODEL_and:
        return old & operand;
    default:
        return operand;
    }
}

struct atomic_event {
    const model_site *at;
    const void *pointer;
    uint64_t found, newest;

    void output(std::ostream &stream) const
    {
        stream << get_operation_name(at->operation) << ' ' << get_order_name(at->order) << ' '
               << at->expression << " (" << pointer << std::hex << "): found " << found << ", now "
               << newest << std::dec;
    }
};

edge &get_edge(const void *key)
{
    for (edge &found : edges) {
        if (found.key == key)
            return found;
    }
    return *edges.make(key);
}

} // namespace

void shadow_reset()
{
    for (word &word : words) {
        copy_bytes(reinterpret_cast<char *>(word.address), word.saved, word.saved_bytes);
        get_bucket(word.address) = nullptr;
    }
    words.clear();
    split_words.clear();
    atomics.clear();
    edges.clear();
}

void model_access(const void *pointer, size_t size, bool is_write, const void *code)
{
    if (!rl::is_ctx() || is_thread_local(pointer))
        return;
    for (uintptr_t at = reinterpret_cast<uintptr_t>(pointer), end = at + size; at < end;) {
        size_t length = std::min(end - at, WORD_SIZE - at % WORD_SIZE);
        unsigned bytes = get_byte_mask(at, length);
        word &word = get_word(at - at % WORD_SIZE);
        if (heap_is_dead(reinterpret_cast<const void *>(at)))
            fail_access("use after free", word, code);
        check_race(word, bytes, is_write, code);
        if (is_write) {
            save_if_static(word, bytes);
            remove_atomics(word, bytes);
        }
        at += length;
    }
}

void shadow_free(const void *block, size_t size, const void *code)
{
    for (word &word : words) {
        if (word.address - reinterpret_cast<uintptr_t>(block) < size)
            check_race(word, get_byte_mask(0, WORD_SIZE), true, code);
    }
}

uint64_t model_atomic(model_site *site, const void *pointer, size_t size, uint64_t operand,
                      uint64_t expected)
{
    site->visits++;
    model_step();
    model_access(pointer, size, false, __builtin_return_address(0));

    const uint64_t mask = UINT64_MAX >> (WORD_SIZE - size) * CHAR_BIT;
    const auto address = reinterpret_cast<uintptr_t>(pointer);
    uint64_t newest = 0;
    memcpy(&newest, pointer, size);
    atomic &atomic =
        get_atomic(get_word(address - address % WORD_SIZE), get_byte_mask(address, size), newest);

    uint64_t found = newest;
    if (site->operation == MODEL_load) {
        found = atomic.values[load(atomic, site->order)];
    } else if (site->operation == MODEL_cas && found != (expected & mask)) {
        load_newest(atomic, site->failure_order);
    } else {
        newest = apply_operation(site->operation, found, operand) & mask;
        atomic.values[(site->operation == MODEL_store ? store : modify)(atomic, site->order)] =
            newest;
        memcpy(const_cast<void *>(pointer), &newest, size);
    }
    if (rl::ctx().collecting_history())
        rl::ctx().exec_log({site->function, site->file, site->line},
                           atomic_event{site, pointer, found, newest});
    return found;
}

void model_release(const void *key)
{
    get_edge(key).clocks.release(&this_thread());
}

void model_acquire(const void *key)
{
    get_edge(key).clocks.acquire(&this_thread());
}

void model_fence_every_thread()
{
    rl::systemwide_fence(RL_INFO);
}
