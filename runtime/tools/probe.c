/* `perch probe`, and its measuring of memory links. */
#include "runtime/tools/probe.h"

#include "base/checked.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/names.h"
#include "base/observer.h"
#include "base/options.h"
#include "base/output.h"
#include "base/pages.h"
#include "base/plain_locale.h"
#include "base/workers.h"

#include <perch/tools.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CHUNK_BYTES (4 * MIB)
enum { PASSES = 3 };

typedef struct reading {
    buffer bytes;
    workers *pool;
    _Atomic uint64_t sum; /* kept, so that the reads cannot be optimised away */
} reading;

static perch_status read_chunk(void *context, size_t task, size_t worker, perch_error *err)
{
    (void)worker, (void)err;
    reading *run = context;
    const uint64_t *words = (const uint64_t *)((const char *)run->bytes.data + task * CHUNK_BYTES);
    uint64_t sum = 0;
    for (size_t i = 0; i < CHUNK_BYTES / sizeof *words; i += 8) /* one word of each cache line */
        sum += words[i];
    atomic_fetch_add(&run->sum, sum);
    return PERCH_OK;
}

static perch_status fill_chunk(void *context, size_t task, size_t worker, perch_error *err)
{
    (void)worker, (void)err;
    const reading *run = context;
    memset((char *)run->bytes.data + task * CHUNK_BYTES, 1, CHUNK_BYTES);
    return PERCH_OK;
}

static perch_status move_workers_to(const numa_node *node, reading *run, perch_error *err)
{
    workers_destroy(run->pool);
    run->pool = NULL;
    const size_t count = (size_t)MAX(node->cpu_count, 1);
    cpu_set_t *cpus = calloc(count, sizeof *cpus);
    if (!cpus)
        return fail_memory(err, "worker threads");
    for (size_t i = 0; i < count; i++)
        cpus[i] = cpus_share(&node->cpus, i, count);
    const perch_status status = workers_create(count, cpus, &run->pool, err);
    free(cpus);
    return status;
}

/* Containers often refuse mbind. Pages then lie beside the CPU that first writes them, so only a
 * node without CPUs is out of reach, and its `rate` is left alone. */
static perch_status time_reads(const machine *host, const numa_node *from, const numa_node *by,
                               reading *run, double *rate, perch_error *err)
{
    const size_t chunks =
        MAX(1, MIN(2 * GIB, MIN(from->free_bytes, host->free_bytes) / 4) / CHUNK_BYTES);
    TRY(buffer_reserve(&run->bytes, chunks * CHUNK_BYTES, "probing memory", err));
    const bool is_placed = buffer_place(&run->bytes, &from->id, 1, &(perch_error){0}) == PERCH_OK;
    if (!is_placed && CPU_COUNT(&from->cpus) == 0)
        return PERCH_OK;
    TRY(move_workers_to(is_placed ? by : from, run, err));
    TRY(workers_run(run->pool, chunks, fill_chunk, run, err));
    TRY(move_workers_to(by, run, err));
    for (int pass = 0; pass < PASSES; pass++) {
        const double began = clock_seconds();
        TRY(workers_run(run->pool, chunks, read_chunk, run, err));
        *rate = fmax(*rate, (double)(chunks * CHUNK_BYTES) / (clock_seconds() - began));
    }
    return PERCH_OK;
}

/* How fast all of one node's CPUs together read another's memory, or their own. */
static perch_status probe_link(const machine *host, int from, int by, machine_link *wire,
                               perch_error *err)
{
    if (from < 0 || by < 0 || host->nodes[by].cpu_count == 0)
        return PERCH_OK;
    reading run = {0};
    double rate = 0;
    const perch_status status =
        time_reads(host, &host->nodes[from], &host->nodes[by], &run, &rate, err);
    workers_destroy(run.pool);
    buffer_free(&run.bytes);
    if (status == PERCH_OK && rate > 0)
        wire->bandwidth = measured(rate);
    return status;
}

perch_status probe_memory(machine *host, const perch_observer *observer, perch_error *err)
{
    for (size_t i = 0; i < host->link_count; i++) {
        machine_link *wire = &host->links[i];
        const component *one = &host->components[wire->ends[0]];
        const component *other = &host->components[wire->ends[1]];
        const bool to_dram = wire->kind == LINK_MEMORY &&
                             (one->kind == COMPONENT_NUMA || other->kind == COMPONENT_NUMA);
        if (to_dram || wire->kind == LINK_SOCKET)
            TRY(probe_link(host, one->numa, other->numa, wire, err));
        TRY(report_progress(observer, "probing memory", (int64_t)i + 1, (int64_t)host->link_count,
                            err));
    }
    return PERCH_OK;
}

static perch_status write_machine(FILE *stream, const void *host, perch_error *err)
{
    (void)err;
    machine_write_yaml(host, stream);
    return PERCH_OK;
}

/* A machine file that was written by hand seldom has the form of write_machine's. */
static perch_status was_probed(FILE *stream, const void *context, bool *fits, perch_error *err)
{
    (void)context, (void)err;
    char line[1024];
    *fits = fgets(line, sizeof line, stream) && starts_with(line, "name: ") &&
            fgets(line, sizeof line, stream) && starts_with(line, "hosts: ");
    bool has_rates = false;
    while (*fits && !has_rates && fgets(line, sizeof line, stream))
        has_rates = same_text(line, "rates:\n");
    *fits = has_rates;
    return PERCH_OK;
}

static perch_status probe_all(machine *host, const perch_probe_options *options,
                              const perch_observer *observer, perch_error *err)
{
    if (options->output)
        TRY(output_check(options->output, "a machine that was probed", was_probed, NULL, err));
    TRY(probe_storage(host, options->storage ? options->storage : ".", observer, err));
    TRY(probe_memory(host, observer, err));
    TRY(probe_cpus(host, observer, err));
    TRY(machine_renew_notes(host, err));
    return options->output ? file_replace(options->output, write_machine, host, err) : PERCH_OK;
}

perch_status perch_probe(const perch_probe_options *options, const perch_observer *observer,
                         char **json, perch_error *err)
{
    USE_PLAIN_LOCALE();
    REQUIRE(json, err);
    perch_probe_options own;
    perch_observer watcher;
    machine *host;
    TRY(OPTIONS_COPY(&own, options, err));
    TRY(OPTIONS_COPY(&watcher, observer, err));
    TRY(machine_discover(NULL, &host, err));
    perch_status status = probe_all(host, &own, &watcher, err);
    if (status == PERCH_OK)
        status = json_finish(machine_describe(host), json, err);
    machine_free(host);
    return status;
}
