// Shares one launch of a CPU kernel between threads. all_cores.py puts this before the kernel's entry point.
#ifndef WORKBENCH_ALL_CORES
#define WORKBENCH_ALL_CORES

namespace all_cores {

// Waking the helpers is worth it from this many grains on.
constexpr size_t FEWEST_GRAINS = 8;
// Launches come in bursts, so a thread polls this often before it sleeps. That takes about 0.1 ms.
constexpr int POLLS = 3000;

using Rows = void (*)(const void* bounds, const void* args, size_t first, size_t end);

struct Pool;
struct Helper { Pool* pool; void* bell; long long asleep; };

// There is one for the process. Its memory is Python's, and `_Pool` there has the same first fields.
struct Pool {
    void* (*new_lock)();
    signed (*acquire)(void* lock, long long microseconds, int interruptible);  // Warp has a macro `int(`
    void (*release)(void* lock);
    unsigned long (*start_thread)(void (*run)(void*), void* argument);
    long long threads;
    Helper* helpers;

    long long busy, started;
    void* nap;  // a lock that nobody releases
    Rows rows;
    const void *bounds, *args;
    size_t size, chunk;
    long long unclaimed, unfinished;
};

static inline void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
}

// A launch cannot end while one of its chunks is claimed, so its fields are safe to read after the claim.
static bool do_chunk(Pool& pool) {
    if (__atomic_load_n(&pool.unclaimed, __ATOMIC_RELAXED) <= 0) return false;
    const long long claimed = __atomic_sub_fetch(&pool.unclaimed, 1, __ATOMIC_ACQUIRE);
    if (claimed < 0) return false;
    const size_t first = claimed * pool.chunk, end = first + pool.chunk;
    pool.rows(pool.bounds, pool.args, first, end < pool.size ? end : pool.size);
    __atomic_sub_fetch(&pool.unfinished, 1, __ATOMIC_RELEASE);
    return true;
}

static void help(void* argument) {
    Helper& self = *static_cast<Helper*>(argument);
    while (true) {
        for (int idle = 0; idle < POLLS; ++idle) {
            if (do_chunk(*self.pool)) idle = 0;
            relax();
        }
        __atomic_store_n(&self.asleep, 1, __ATOMIC_RELEASE);
        self.pool->acquire(self.bell, -1, 0);
    }
}

static void wake(Pool& pool, long long count) {
    if (!pool.nap) pool.acquire(pool.nap = pool.new_lock(), -1, 0);
    for (; pool.started < count; ++pool.started) {
        Helper& helper = pool.helpers[pool.started] = {&pool, pool.new_lock(), 0};
        pool.acquire(helper.bell, -1, 0);
        pool.start_thread(help, &helper);
    }
    for (Helper* helper = pool.helpers; helper < pool.helpers + count; ++helper)
        if (__atomic_exchange_n(&helper->asleep, 0, __ATOMIC_ACQUIRE)) pool.release(helper->bell);
}

// The caller works too, and waits only for chunks that were claimed. So a helper that is late, or that a fork has
// left behind, holds nothing up.
static void run(Pool* shared, Rows rows, const void* bounds, const void* args, size_t size, size_t grain) {
    const size_t grains = size / grain;
    if (!shared || shared->threads < 2 || grains < FEWEST_GRAINS) return rows(bounds, args, 0, size);
    Pool& pool = *shared;
    if (__atomic_exchange_n(&pool.busy, 1, __ATOMIC_ACQUIRE)) return rows(bounds, args, 0, size);
    const size_t threads = grains < size_t(pool.threads) ? grains : pool.threads;
    const size_t chunks = grains < 4 * threads ? grains : 4 * threads;
    pool.rows = rows, pool.bounds = bounds, pool.args = args, pool.size = size;
    pool.chunk = (size + chunks - 1) / chunks;
    pool.unfinished = (size + pool.chunk - 1) / pool.chunk;
    __atomic_store_n(&pool.unclaimed, pool.unfinished, __ATOMIC_RELEASE);
    wake(pool, threads - 1);
    while (do_chunk(pool)) {}
    for (int polls = 0; __atomic_load_n(&pool.unfinished, __ATOMIC_ACQUIRE); ++polls) {
        // A helper may need this core to finish.
        if (polls < POLLS) relax();
        else pool.acquire(pool.nap, 20, 0);
    }
    __atomic_store_n(&pool.busy, 0, __ATOMIC_RELEASE);
}

}  // namespace all_cores

// It stays null in a saved graph that another program loads, where the kernels run on one thread.
extern "C" { WP_API all_cores::Pool* workbench_pool = nullptr; }

#endif
